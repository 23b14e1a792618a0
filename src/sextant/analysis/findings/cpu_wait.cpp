#include <fmt/format.h>

#include <algorithm>

#include "sextant/analysis/figures/measure.hpp"
#include "sextant/analysis/figures/sampling.hpp"
#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

// Threads were ready to run and had no CPU for `cpu_wait_share` of that time, although the job did not crowd
// them itself. On some node that must add up to 3 s and a tenth of the run.
namespace sextant::analysis::rules::cpu_wait {
namespace {

constexpr Threshold min_share{"cpu_wait_share", notable_queued_share, 0, 1,
                              "share of their time for which threads may wait for a CPU"};

/// Threads that wake to ask for the GIL queue behind the one that has it, but for less than this.
constexpr double most_share_by_gil = 0.5;
constexpr double least_queued_s = 3;

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const profile::Recording* recording = report.recording();
    if (recording == nullptr || recording->period.length() < shortest_real_run_s) return {};
    const double share = queued_share(recording->nodes).value_or(0);
    const auto waited_long = [](const profile::RecordedNode& node) {
        return node.queued_s >= std::max(least_queued_s, 0.1 * node.period.length());
    };
    if (share < thresholds[min_share] || (!recording->gil.empty() && share < most_share_by_gil) ||
        std::ranges::none_of(recording->nodes, waited_long))
        return {};
    const auto& worst = *std::ranges::max_element(recording->nodes, {}, time_lost_queueing);
    const double lost_s = time_lost_queueing(worst);
    const bool had_enough = worst.crowding.seconds <= 0.1 * worst.period.length();
    const std::string waited = fmt::format("waited for a CPU {} of the time", format_percent(share));
    Finding finding = ratio_finding(
        lost_s >= thresholds.phase_major_share * worst.period.length() ? Severity::warning : Severity::note,
        share,
        fmt::format("Its threads {}{}.", waited,
                    had_enough ? ", though it had enough for them: it likely had a busy neighbour"
                               : ". At times it had more of them than CPUs, or else a busy neighbour"),
        report.is_scheduled()
            ? fmt::format("Tell the administrators that other work may use its CPUs on {}.", worst.name)
            : "Run it when the machine is quiet, or stop what else runs there.");
    if (!had_enough) finding.remedy.insert(0, "Start no more threads than there are CPUs. ");
    finding.node = worst.name;
    finding.lost_s = lost_s;
    finding.clause = "it " + waited;
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "cpu_wait",
    .title = "Waiting for a CPU",
    .stake = Stake::loss,
    .needs = {.profile = true},
    .yields_to = {"oversubscribed"},
    .thresholds = {&min_share},
    .about = Resource::cpu,
    .find = find,
};

}  // namespace sextant::analysis::rules::cpu_wait
