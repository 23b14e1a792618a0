#include <fmt/format.h>

#include "sextant/analysis/findings/call_storms.hpp"
#include "sextant/analysis/waits/words.hpp"
#include "sextant/base/text/strings.hpp"

// Reads or writes of under 1 KiB on files come 500 times a second, and take `small_io_share` of the time on
// CPUs and blocked. Time that large copies and page faults explain does not count.
namespace sextant::analysis::rules::small_io {
namespace {

constexpr Threshold min_share{"small_io_share", 0.15, 0, 1,
                              "share of a job's time that tiny reads, or writes, must take"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    Findings findings;
    for (const bool reads : {false, true}) {
        auto storm =
            find_storm(report, reads ? profile::CallKind::small_read : profile::CallKind::small_write,
                       thresholds[min_share]);
        if (!storm) continue;
        Finding& finding = storm->finding;
        const std::string object = storm->path.empty()
                                       ? "files"
                                       : (storm->is_folder ? "files in " : "") + describe_path(storm->path);
        finding.message = fmt::format(
            "It {} {} {} at a time{}{}.{}", reads ? "read" : "wrote", object,
            count_of(storm->main.bytes, "byte"), at_site(storm->main.site),
            finding.amount ? fmt::format(", with about {} {} a second", describe_rate(*finding.amount),
                                         reads ? "reads" : "writes")
                           : "",
            storm->cost);
        finding.remedy = reads
                             ? "Read large blocks, or read through a buffer."
                             : "Collect the data and write large blocks, and do not flush after each record.";
        findings.push_back(std::move(finding));
    }
    return findings;
}

}  // namespace

extern const Rule rule{
    .code = "small_io",
    .title = "Tiny reads or writes",
    .stake = Stake::loss,
    .clause = "it read or wrote in tiny pieces",
    .needs = {.profile = true},
    .thresholds = {&min_share},
    .shaded = false,
    .find = find,
};

}  // namespace sextant::analysis::rules::small_io
