#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

// A completed job took under `low_time` of its limit, and left `unused_time_s`.
namespace sextant::analysis::rules::time_over_request {
namespace {

constexpr Threshold low_use{"low_time", 0.2, 0, 1,
                            "share of the time limit below which it is an over-request"};
constexpr Threshold min_unused_s{"unused_time_s", 1200, 0, 1e9, "least unused time to report"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const TimeNeed& time = report.need.time;
    if (!time.limit || !time.at_most) return {};
    const double ratio = *time.at_most / *time.limit;
    if (ratio >= thresholds[low_use] || *time.limit - *time.at_most < thresholds[min_unused_s]) return {};
    return {ratio_finding(Severity::note, ratio,
                          fmt::format("The job took {} of its {} limit{}.", format_duration(*time.at_most),
                                      format_duration(*time.limit), runs_of_time(report)),
                          "A shorter limit fits into gaps in the schedule, so the job starts sooner.")};
}

}  // namespace

extern const Rule rule{
    .code = "time_over_request",
    .title = "Too much time requested",
    .stake = Stake::spare,
    .clause = "it asked for too much time",
    .needs = {.ended = true, .completed = true},
    .thresholds = {&low_use, &min_unused_s},
    .about = Resource::time,
    .find = find,
};

}  // namespace sextant::analysis::rules::time_over_request
