// C++ whose inlined functions have no linkage names. It is only read.
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#define INLINE inline __attribute__((always_inline))

static volatile int sink;

namespace shapes
{
namespace
{
struct Circle {
    INLINE void grow(int n) const
    {
        sink = sink * n;
    }
};
} // namespace

static INLINE void helper(int n)
{
    sink = sink + n;
    Circle().grow(n);
}

__attribute__((noinline)) void draw(int n)
{
    auto twice = [](int m) __attribute__((always_inline))
    {
        sink = sink ^ m;
        helper(m);
    };
    twice(n);
}
} // namespace shapes

__attribute__((noinline)) void call(const std::function<void(int)> &function)
{
    function(sink);
}

int main(int argc, char **argv)
{
    std::map<std::string, std::vector<int>> table;
    for (int i = 0; i < argc; i++)
        table[argv[i]].push_back(+sink);
    for (auto &entry : table)
        std::sort(entry.second.begin(), entry.second.end(), [](int a, int b) { return a > b; });
    call([&](int n) { shapes::draw(n + argc); });
    return 0;
}
