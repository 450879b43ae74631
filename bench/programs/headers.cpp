// Work for the C++ compiler in bench/applications: little text that instantiates many templates.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

std::vector<std::pair<std::string, int>> count_matches(const std::string &text,
                                                       const std::string &pattern) {
    const std::regex expression(pattern);
    std::map<std::string, int> counts;
    for (std::sregex_iterator at(text.begin(), text.end(), expression), end; at != end; ++at)
        counts[at->str()]++;
    std::vector<std::pair<std::string, int>> sorted(counts.begin(), counts.end());
    std::stable_sort(sorted.begin(), sorted.end(),
                     [](const auto &a, const auto &b) { return a.second > b.second; });
    return sorted;
}
