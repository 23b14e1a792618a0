#include <fmt/format.h>

#include <algorithm>
#include "sextant/analysis/figures/bound_phrases.hpp"
#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

// A GPU's utilisation in jobstats is under `low_gpu`. Or a recorded GPU was under 5% busy, in stretches of
// `phase_min_s` that add up to `idle_gpu_share` of the run. Or else the job's mean or peak is under
// `low_gpu`.
namespace sextant::analysis::rules::idle_gpu {
namespace {

constexpr Threshold low_use{"low_gpu", 0.15, 0, 1, "GPU utilisation below this is idle"};

constexpr Threshold idle_share{"idle_gpu_share", 0.2, 0, 1,
                               "share of a recorded run for which a GPU may stand idle"};

/// A recording shows each device over time. This names the one that stood idle for longest.
Findings find_idle_stretches(const JobReport& report, const Thresholds& thresholds,
                             const char* remedy_if_unused) {
    if (!report.profile) return {};
    Findings found;
    double all_idle_s = 0;
    for (const GpuUse& gpu : report.profile->recorded.gpus) {
        TimeSpan longest;
        double idle_s = 0;
        for (const TimeSpan& span : gpu.idle) {
            if (span.length() >= thresholds.phase_min_s) idle_s += span.length();
            if (span.length() > longest.length()) longest = span;
        }
        if (idle_s <= 0 || idle_s < thresholds[idle_share] * report.profile->timeline.length_s) continue;
        all_idle_s += idle_s;
        const double share = idle_s / gpu.observed_s;
        const bool unused = gpu.busy_s < 0.01 * gpu.observed_s;
        const std::string when =
            unused ? "throughout"
                   : fmt::format("for {} of the time, {}{}", format_percent(share),
                                 longest.length() < idle_s ? "longest " : "", describe_span(longest));
        found.push_back(ratio_finding(
            share >= thresholds.phase_major_share ? Severity::warning : Severity::note, share,
            fmt::format("{} on {} stood idle {}.", gpu.name, gpu.node, when),
            unused ? remedy_if_unused
                   : "Move the work that needs no GPU to a job of its own, or overlap it with the GPU's."));
        found.back().node = gpu.node;
        found.back().from_s = longest.from;
        found.back().to_s = longest.to;
    }
    if (found.empty()) return {};
    Finding worst = std::ranges::max(found, {}, &Finding::amount);
    worst.cost.gpu_s = all_idle_s;
    if (found.size() > 1)
        worst.message += fmt::format(" So did {}, for no longer.", count_of(found.size() - 1, "other GPU"));
    return {worst};
}

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const double gpus = report.last_run.gpus.value_or(0);
    const char* remedy =
        gpus > 1 ? "Check that the program was built for GPUs and told to use each one, or ask for fewer."
                 : "Check that the program was built for GPUs and told to use this one, or run it without.";
    std::vector<std::string> idle;
    std::string first_node;
    const double elapsed_s = report.last_run.elapsed_s.value_or(0);
    double idle_s = 0;
    for (const auto& node : report.run().jobstats()) {
        for (const auto& gpu : node.gpus) {
            if (!gpu.utilization || *gpu.utilization >= thresholds[low_use]) continue;
            idle_s += (1 - *gpu.utilization) * elapsed_s;
            if (idle.empty()) first_node = node.node;
            idle.push_back(fmt::format("GPU {} on {} was busy {} of the time", gpu.index, node.node,
                                       format_percent(*gpu.utilization)));
        }
    }
    const auto use = report.last_run.gpu_utilization;
    if (!idle.empty()) {
        const std::string others =
            idle.size() > 1 ? fmt::format(", and {} did as little", count_of(idle.size() - 1, "other")) : "";
        return {{.message = idle.front() + others + ".",
                 .remedy = remedy,
                 .node = first_node,
                 .amount = static_cast<double>(idle.size()),
                 .amount_unit = "count",
                 .cost = {.gpu_s = idle_s}}};
    }
    if (Findings stretches = find_idle_stretches(report, thresholds, remedy); !stretches.empty())
        return stretches;
    const Bound bound = report.last_run.gpu_bound;
    const bool had_part = report.recording() != nullptr && report.recording()->shared_gpu;
    if (!use || may_be_higher(bound) || *use >= thresholds[low_use] || gpus <= 0 || had_part) return {};
    Finding finding =
        ratio_finding(Severity::warning, *use,
                      fmt::format("GPU utilisation was {}, on {}.", percent_in_words(*use, bound),
                                  count_of(static_cast<std::uint64_t>(gpus), "GPU")),
                      remedy);
    finding.cost.gpu_s = (1 - *use) * gpus * elapsed_s;
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "idle_gpu",
    .title = "Idle GPU",
    .stake = Stake::loss,
    .clause = "it made little use of its GPUs",
    .needs = {.ended = true},
    .thresholds = {&low_use, &idle_share},
    .about = Resource::gpu,
    .shown_by = "gpu_utilization",
    .find = find,
};

}  // namespace sextant::analysis::rules::idle_gpu
