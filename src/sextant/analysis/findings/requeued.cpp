#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/model/hostlist.hpp"

namespace sextant::analysis::rules::requeued {
namespace {

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    std::vector<std::string> stale;
    std::set<std::string> outlived;
    for (const auto& step : report.steps) {
        if (step.sampled && step.sampled->from_earlier_run) stale.push_back(step.id.name());
        if (step.sampled)
            outlived.insert(step.sampled->outlived_nodes.begin(), step.sampled->outlived_nodes.end());
    }
    const bool recorded = report.job && std::ranges::any_of(report.job->runs, [&](const auto* run) {
                              return report.job->was_requeued(*run);
                          });
    if (!recorded && stale.empty() && outlived.empty()) return {};

    Finding finding{Severity::warning, "The job was requeued and started again.",
                    "Write checkpoints so that a new run can resume, or use --no-requeue."};
    if (const double lost = report.row.figures.lost_core_s.value_or(0); lost > 0) {
        finding.message += fmt::format(" Earlier runs held {} core-hours.", format_number(lost / 3600));
    }
    if (!stale.empty()) {
        finding.step = stale.front();
        finding.message += fmt::format(
            " The profile mixes runs: {} from an earlier one, and left out of charts and totals.",
            stale.size() == 1 ? "step " + stale.front() + " is" : count_of(stale.size(), "step") + " are");
    }
    if (!outlived.empty()) {
        finding.message += fmt::format(" What an earlier run left on {} is not in charts and totals.",
                                       compress_hosts({outlived.begin(), outlived.end()}));
    }
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "requeued",
    .title = "Requeued",
    .find = find,
};

}  // namespace sextant::analysis::rules::requeued
