// Nearly a megabyte of debug information, and code that runs at start-up. Linked many times over, it makes a
// large program whose samples fall in every unit.
#include <map>
#include <regex>
#include <string>
#include <vector>

static volatile bool searches;

__attribute__((constructor)) static void run()
{
    std::map<std::string, std::vector<long>> groups;
    for (long i = 0; i < 5000; i++)
        groups[std::to_string(i * 7919 % 1000)].push_back(i);
    if (searches)
        searches = std::regex_search(groups.begin()->first, std::regex("a+b"));
}
