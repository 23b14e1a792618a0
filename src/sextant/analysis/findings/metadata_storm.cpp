#include <fmt/format.h>

#include <cerrno>

#include "sextant/analysis/findings/call_storms.hpp"
#include "sextant/analysis/waits/words.hpp"
#include "sextant/base/text/unicode.hpp"

// Calls such as open, stat and unlink come 500 times a second, and take `metadata_share` of the time on CPUs
// and blocked. The rate is a lower bound: counting slows the calls, and cached ones may be twenty times as
// many.
namespace sextant::analysis::rules::metadata_storm {
namespace {

constexpr Threshold min_share{"metadata_share", 0.15, 0, 1,
                              "share of a job's time that calls such as open and stat must take"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    auto storm = find_storm(report, profile::CallKind::metadata, thresholds[min_share]);
    if (!storm) return {};
    Finding& finding = storm->finding;
    const bool are_missing = storm->main.error == ENOENT;
    finding.message = fmt::format(
        "It made {} such as {} on files{}{}{}.{}",
        finding.amount ? fmt::format("at least {} calls a second", describe_rate(*finding.amount))
                       : "very many calls",
        shorten(printable(storm->main.call), 16),
        storm->path.empty() ? "" : " in " + describe_path(storm->path),
        are_missing ? " that do not exist (ENOENT)" : "", at_site(storm->main.site, "from"), storm->cost);
    finding.remedy = fmt::format(
        "{} On a shared file system such calls are far slower, and slow it for everyone.",
        are_missing ? "List the folder once, and remember what is there."
                    : "Keep the data in a few large files, or work in a folder on the node's own disk.");
    return {std::move(finding)};
}

}  // namespace

extern const Rule rule{
    .code = "metadata_storm",
    .title = "Too many file operations",
    .stake = Stake::loss,
    .clause = "it spent much of its time on file operations",
    .needs = {.profile = true},
    .thresholds = {&min_share},
    .shaded = false,
    .find = find,
};

}  // namespace sextant::analysis::rules::metadata_storm
