#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

// A running job has used `high_time` of its limit, or at its pace will not read its main input in time.
namespace sextant::analysis::rules::time_near_limit {
namespace {

constexpr Threshold high_use{"high_time", 0.8, 0, 10,
                             "share of its time limit at which a running job is warned"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const auto left_s = report.time_left_s();
    const auto limit_s = report.need.time.limit;
    if (!left_s || !limit_s) return {};
    const bool is_late = *limit_s - *left_s >= thresholds[high_use] * *limit_s;
    Finding finding{
        .message = fmt::format("{}{} of its {} limit is left.", is_late ? "Only " : "",
                               format_duration(*left_s), format_duration(*limit_s)),
        .remedy =
            "If it will not finish, have it write a checkpoint now, or ask an administrator for more time.",
        .amount = left_s,
        .amount_unit = "s"};
    // A pace is not known to within a tenth.
    const bool overruns = add_progress(finding, report) > 1.1 * *left_s;
    if (overruns) finding.message += " So it will probably not end in time.";
    return is_late || overruns ? Findings{finding} : Findings();
}

}  // namespace

extern const Rule rule{
    .code = "time_near_limit",
    .title = "Time nearly up",
    .stake = Stake::risk,
    .clause = "it may not end in time",
    .needs = {.record = true},
    .thresholds = {&high_use},
    .about = Resource::time,
    .find = find,
};

}  // namespace sextant::analysis::rules::time_near_limit
