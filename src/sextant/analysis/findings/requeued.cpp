#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/model/hostlist.hpp"

// The record has several runs, or the profile has steps or nodes from an earlier one. The earlier runs count
// as lost, even if the last went on from their checkpoints.
namespace sextant::analysis::rules::requeued {
namespace {

void tell_of_earlier_runs(Finding& finding, const accounting::Job& job) {
    std::size_t runs = 0;
    std::optional<double> ran_s;
    Cost& cost = finding.cost;
    cost.of_earlier_runs = true;
    for (const accounting::Run* run : job.runs.first(job.runs.size() - 1)) {
        if (!run->started || !job.was_requeued(*run)) continue;
        const Figures figures = figures_of(*run);
        ++runs;
        add_known(ran_s, figures.elapsed_s);
        add_known(cost.core_s, figures.core_s);
        add_known(cost.gpu_s, figures.gpu_s);
    }
    if (!ran_s) return;
    const std::string story = fmt::format("first ran {}{}, then was requeued", format_duration(*ran_s),
                                          runs > 1 ? " in " + count_of(runs, "run") : "");
    finding.message = fmt::format("The job {}. The figures here are those of its last run.", story);
    finding.clause = "it " + story;
}

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    std::vector<std::string> stale;
    std::set<std::string> outlived;
    for (const auto& step : report.steps) {
        if (step.sampled && step.sampled->from_earlier_run) stale.push_back(step.id.name());
        if (step.sampled)
            outlived.insert(step.sampled->outlived_nodes.begin(), step.sampled->outlived_nodes.end());
    }
    const bool recorded = report.job && std::ranges::any_of(report.job->runs, [&](const auto* run) {
                              return run->started && report.job->was_requeued(*run);
                          });
    if (!recorded && stale.empty() && outlived.empty()) return {};

    Finding finding{
        Severity::warning, "The job was requeued and started again.",
        std::string(reworded(report.run(), "requeued",
                             "Write checkpoints so that a new run can resume, or forbid reruns."))};
    if (report.job && recorded) tell_of_earlier_runs(finding, *report.job);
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
    .stake = Stake::loss,
    .clause = "it was requeued",
    .find = find,
};

}  // namespace sextant::analysis::rules::requeued
