#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis::rules::time_over_request {
namespace {

constexpr Threshold low_use{"low_time", 0.2, 0, 1,
                            "share of the time limit below which it is an over-request"};
constexpr Threshold min_unused_s{"unused_time_s", 1200, 0, 1e9, "least unused time to report"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const auto& run = report.run();
    const auto share = report.last_run.time_efficiency;
    const auto needed_s = run.time_needed_s();
    if (!share || !needed_s || !run.limit_s || *share >= thresholds[low_use] ||
        *run.limit_s - *needed_s < thresholds[min_unused_s])
        return {};
    return {ratio_finding(Severity::note, *share,
                          fmt::format("The job took {} of its {} limit.", format_duration(*needed_s),
                                      format_duration(*run.limit_s)),
                          "A shorter limit fits into gaps in the schedule, so the job starts sooner.")};
}

}  // namespace

extern const Rule rule{
    .code = "time_over_request",
    .title = "Too much time requested",
    .needs = {.ended = true, .completed = true},
    .thresholds = {&low_use, &min_unused_s},
    .about = Resource::time,
    .find = find,
};

}  // namespace sextant::analysis::rules::time_over_request
