#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/recording_hints.hpp"
#include "sextant/base/text/units.hpp"

// The job's processes add up to far more than its limit and it was not killed, so they share pages. Or a
// recording shows that they do, on a cluster that may kill by their sum.
namespace sextant::analysis::rules::shared_memory {
namespace {

/// A recording has both counts. The difference matters only where the larger may be enforced.
Findings find_in_recording(const JobReport& report, const profile::Recording& recording) {
    const auto summed = inflated_rss_bytes(report);
    if (!summed || report.need.memory.is_virtual ||
        !may_enforce_summed_rss({report.run(), report.profile.value(), report.steps}))
        return {};
    return {{.severity = Severity::note,
             .message = fmt::format(
                 "Its processes share pages. Counted once for each, as {} does, they come to {} on a node.",
                 scheduler_of(report.run()).title, format_bytes(*summed)),
             .remedy = fmt::format("This cluster {} by that sum{}, so the advice covers it.",
                                   recording.job.enforces_summed_rss ? "kills" : "may kill",
                                   reworded(report.run(), "kills_by_sum", "")),
             .amount = summed,
             .amount_unit = "bytes"}};
}

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    if (report.recording() != nullptr && !report.need.memory.shared_pages)
        return find_in_recording(report, *report.recording());
    const MemoryNeed& memory = report.need.memory;
    if (!memory.shared_pages || !memory.peak || !memory.limit) return {};
    const std::string cause =
        report.recording() != nullptr && report.recording()->counts_shared_pages_again
            ? "they share pages that counted once for each, or hold huge pages that the limit leaves out"
            : fmt::format("they share pages, which {} counts once for each process",
                          scheduler_of(report.run()).title);
    auto finding = ratio_finding(Severity::note, *memory.peak / *memory.limit,
                                 fmt::format("Its processes add up to {} on a node that gave it {}, yet it "
                                             "was not killed. Most likely {}.",
                                             format_bytes(*memory.peak), format_bytes(*memory.limit), cause),
                                 "Keep the request: the true peak is unknown. Only if the cluster does not "
                                 "enforce memory limits may the job need more.");
    if (!memory.node.empty()) finding.node = memory.node;
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "shared_memory",
    .title = "Shared memory",
    .stake = Stake::remark,
    .clause = "its memory figure counts shared pages again",
    .needs = {.record = true},
    .find = find,
};

}  // namespace sextant::analysis::rules::shared_memory
