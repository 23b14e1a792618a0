#include <fmt/format.h>

#include <algorithm>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

// The record says so. Where it does not tell, all tasks of a step missed over five samples at once.
namespace sextant::analysis::rules::suspended {
namespace {

/// A stretch in which none of a step's tasks was sampled.
std::optional<TimeSpan> common_gap(const StepTimeline& step) {
    constexpr double min_missed_samples = 5;
    // Nothing is sampled between the commands that a script records.
    if (step.ranks.empty() || step.tracks == Tracks::recorded_commands) return std::nullopt;
    // Three of a recorder's intervals are short: two at its start and one at its end. The usual one is known
    // only if the others outnumber them.
    constexpr std::size_t min_recorded_samples = 8;
    TimeSpan gap = step.span;
    for (const auto& track : step.ranks) {
        if (step.tracks == Tracks::recorded_ranks && track.samples < min_recorded_samples)
            return std::nullopt;
        gap = {std::max(gap.from, track.longest_gap.from), std::min(gap.to, track.longest_gap.to)};
    }
    // A recorder samples less often as the job ages.
    const double interval_s =
        std::max(step.interval_s, step.tracks == Tracks::recorded_ranks ? gap.from / 100 : 0);
    return gap.length() > min_missed_samples * interval_s ? std::optional(gap) : std::nullopt;
}

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    std::optional<TimeSpan> gap;
    if (report.profile) {
        for (const auto& step : report.profile->timeline.steps) {
            const auto own = common_gap(step);
            if (own && (!gap || own->length() > gap->length())) gap = own;
        }
    }
    const auto recorded = report.run().suspended_s;
    if (recorded ? *recorded == 0 : !gap) return {};

    Finding finding{
        Severity::note,
        {},
        "Suspended time does not count against the limit, but it does in the program's own timings."};
    finding.amount = recorded ? *recorded : gap->length();
    finding.amount_unit = "s";
    finding.message = recorded ? fmt::format("The job was suspended for {}.", format_duration(*recorded))
                               : "The job seems to have been suspended.";
    if (gap) {
        finding.message += fmt::format(" No task was sampled {}.", describe_span(*gap));
        finding.from_s = gap->from;
        finding.to_s = gap->to;
    }
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "suspended",
    .title = "Suspended",
    .stake = Stake::remark,
    .clause = "it was suspended for a time",
    .find = find,
};

}  // namespace sextant::analysis::rules::suspended
