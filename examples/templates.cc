// Work for a C++ compiler: `make demo` profiles g++ on this file. It is a small word counter, made once
// for each of several types of counter, and leans on the heavier parts of the standard library.
#include <algorithm>
#include <deque>
#include <iostream>
#include <map>
#include <regex>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

template <typename Table> class WordCounter
{
  public:
    using Row = std::pair<std::string, typename Table::mapped_type>;

    void read(const std::string &line)
    {
        static const std::regex word("[A-Za-z']+");
        for (std::sregex_iterator match(line.begin(), line.end(), word), end; match != end; ++match)
            counts[match->str()] += 1;
    }

    std::deque<Row> commonest(std::size_t limit) const
    {
        std::vector<Row> rows(counts.begin(), counts.end());
        std::stable_sort(rows.begin(), rows.end(), [](auto &a, auto &b) { return a.second > b.second; });
        return {rows.begin(), rows.begin() + std::min(limit, rows.size())};
    }

  private:
    Table counts;
};

template <typename... Counts> struct Counters {
    using Any = std::variant<WordCounter<std::map<std::string, Counts>>...,
                             WordCounter<std::unordered_map<std::string, Counts>>...>;

    static std::vector<Any> all()
    {
        return {WordCounter<std::map<std::string, Counts>>()...,
                WordCounter<std::unordered_map<std::string, Counts>>()...};
    }
};

int main()
{
    auto counters = Counters<int, long, double>::all();
    for (std::string line; std::getline(std::cin, line);)
        for (auto &counter : counters)
            std::visit([&](auto &chosen) { chosen.read(line); }, counter);

    auto print = [](const auto &chosen) {
        for (const auto &[word, count] : chosen.commonest(3))
            std::cout << word << ' ' << count << '\n';
    };
    for (const auto &counter : counters)
        std::visit(print, counter);
}
