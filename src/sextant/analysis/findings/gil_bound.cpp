#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/places.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

// Two or more Python threads took turns at the GIL, for `gil_min_s` and `gil_min_share` of the run. That is a
// loss only if the job had CPUs that they could have used, so a quarter of those on the node must have been
// idle.
namespace sextant::analysis::rules::gil_bound {
namespace {

constexpr Threshold min_s{"gil_min_s", 3, 0, 1e9, "least time in which a thread waited for the GIL"};
constexpr Threshold min_share{"gil_min_share", 0.4, 0, 1, "share of the job that this must be"};

constexpr double most_cpu_use = 0.75;

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const profile::Recording* recording = report.recording();
    if (recording == nullptr || recording->gil.empty()) return {};
    const auto& worst = *std::ranges::max_element(recording->gil, {}, &profile::GilContention::contended_s);
    const auto node = std::ranges::find(recording->nodes, worst.owner.node, &profile::RecordedNode::name);
    if (node == recording->nodes.end() || node->cpus < 2 || worst.threads < 2) return {};
    const double length_s = node->period.length();
    if (worst.contended_s < std::max(thresholds[min_s], thresholds[min_share] * length_s) ||
        worst.contended_s <= 0 || node->cpu_s > most_cpu_use * static_cast<double>(node->cpus) * length_s)
        return {};
    const FineInstant origin = report.profile ? report.profile->timeline.origin : 0;
    Finding finding{
        .message = fmt::format("{} Python threads took turns, as only one can hold the GIL: for {} of {}, {} "
                               "of them waited for it on average.",
                               worst.threads, format_duration(worst.contended_s), format_duration(length_s),
                               format_number(std::round(10 * worst.waiting_s / worst.contended_s) / 10)),
        .remedy = fmt::format("More threads will not make this faster. Use processes (multiprocessing, or "
                              "ProcessPoolExecutor){}.",
                              report.is_scheduled() ? ", or ask for one CPU" : ""),
        .step = worst.owner.step.name(),
        .node = worst.owner.node,
        .rank = worst.owner.rank,
        .from_s = worst.period.from - origin,
        .to_s = worst.period.to - origin,
        .amount = static_cast<double>(worst.threads),
        .amount_unit = "count"};
    finding.cost.core_s = (static_cast<double>(node->cpus) - (node->cpu_s / length_s)) * worst.contended_s;
    name_work_of(finding, report, worst.owner, worst.program, worst.period);
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "gil_bound",
    .title = "Bound by the GIL",
    .stake = Stake::loss,
    .clause = "its threads took turns at Python's GIL",
    .needs = {.profile = true},
    .thresholds = {&min_s, &min_share},
    .about = Resource::cpu,
    .shaded = false,
    .find = find,
};

}  // namespace sextant::analysis::rules::gil_bound
