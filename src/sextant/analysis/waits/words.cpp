#include "sextant/analysis/waits/words.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sextant/analysis/stacks/function_use.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/model/job.hpp"

namespace sextant::analysis {

std::string at_site(const profile::CodeSite& site, std::string_view word) {
    if (site.function.empty()) return {};
    return fmt::format(" {} {}", word,
                       describe_function({site.function, site.file, site.library, site.line}));
}

std::string describe_path(std::string_view path) {
    constexpr std::size_t longest = 56;
    if (path.size() <= longest) return printable(path);
    const std::size_t cut =
        std::min({path.find('/', path.size() - longest + 3), path.rfind('/'), path.size()});
    return "..." + shorten(printable(path.substr(cut)), longest);
}

std::string describe_ranks(std::vector<std::int64_t> ranks) {
    std::ranges::sort(ranks);
    ranks.erase(std::ranges::unique(ranks).begin(), ranks.end());
    return accounting::compress_tasks({ranks.begin(), ranks.end()});
}

Place place_of(const profile::CodeSite& site, std::string path) {
    return {site.function, site.file, site.line > 0 ? std::optional(site.line) : std::nullopt, site.library,
            std::move(path)};
}

}  // namespace sextant::analysis
