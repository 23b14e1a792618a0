#include <fmt/format.h>

#include <algorithm>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/phase_findings.hpp"
#include "sextant/analysis/findings/places.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/findings/thread_findings.hpp"
#include "sextant/base/text/strings.hpp"

// One rank works while the others average under `waiting_share` of it, or have ended (timeline/phases.cpp);
// or one thread of an OpenMP process does. If a rank is alone for nine tenths of its step, that is an
// imbalance.
namespace sextant::analysis::rules::serial_phase {
namespace {

Finding serial_finding(const JobReport& report, const StepTimeline& step, const Phase& phase) {
    const auto& worker =
        *std::max_element(step.ranks.begin(), step.ranks.end(), [&](const auto& one, const auto& other) {
            return phase_sum(one.work(), phase, step) < phase_sum(other.work(), phase, step);
        });
    auto finding = finding_at(step, phase.span, &worker);
    finding.message = fmt::format("{} worked alone {} while {} waited.", describe_rank(report, step, worker),
                                  describe_span(phase.span), count_of(step.ranks.size() - 1, "other rank"));
    finding.remedy = "Share this work among the ranks, or move it to a small job of its own.";
    finding.amount = phase.span.length();
    finding.amount_unit = "s";
    finding.lost_s = phase.span.length() * (1 - (1 / static_cast<double>(step.ranks.size())));
    return finding;
}

/// Only for the few phases that are reported, as it goes through all the job's stacks.
void name_its_work(Finding& finding, const JobReport& report) {
    for (const StepTimeline& step : report.step_timelines()) {
        const bool is_during = step.span.from <= finding.from_s && finding.to_s <= step.span.to;
        if (step.tracks != Tracks::recorded_ranks || step.id.name() != finding.step || !is_during) continue;
        const auto worker = std::ranges::find(step.ranks, finding.rank, &RankTrack::rank);
        if (worker != step.ranks.end()) return name_serial_work(finding, report, step, *worker);
    }
}

Findings find(const JobReport& report, const Thresholds& thresholds) {
    Findings findings = phase_findings(report, thresholds, {Activity::serial}, serial_finding);
    for (Finding& finding : findings) name_its_work(finding, report);
    append(findings, find_serial_threads(report, thresholds));
    return findings;
}

}  // namespace

extern const Rule rule{
    .code = "serial_phase",
    .title = "Serial phase",
    .stake = Stake::loss,
    .clause = "one rank worked alone for a time",
    .needs = {.profile = true},
    .find = find,
};

}  // namespace sextant::analysis::rules::serial_phase
