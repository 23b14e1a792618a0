#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis::rules::idle_gpu {
namespace {

constexpr Threshold low_use{"low_gpu", 0.15, 0, 1, "GPU utilisation below this is idle"};

Findings find(const JobReport& report, const Thresholds& thresholds) {
    const double gpus = report.last_run.gpus.value_or(0);
    const char* remedy =
        gpus > 1 ? "Check that the program was built for GPUs and told to use each one, or ask for fewer."
                 : "Check that the program was built for GPUs and told to use this one, or run it without.";
    std::vector<std::string> idle;
    std::string first_node;
    for (const auto& node : report.run().jobstats()) {
        for (const auto& gpu : node.gpus) {
            if (!gpu.utilization || *gpu.utilization >= thresholds[low_use]) continue;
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
                 .amount_unit = "count"}};
    }
    const Bound bound = report.last_run.gpu_bound;
    if (!use || may_be_higher(bound) || *use >= thresholds[low_use] || gpus <= 0) return {};
    return {
        ratio_finding(Severity::warning, *use,
                      fmt::format("GPU utilisation was {}{}, on {}.", bound_words(bound),
                                  format_percent(*use), count_of(static_cast<std::uint64_t>(gpus), "GPU")),
                      remedy)};
}

}  // namespace

extern const Rule rule{
    .code = "idle_gpu",
    .title = "Idle GPU",
    .needs = {.ended = true},
    .thresholds = {&low_use},
    .about = Resource::gpu,
    .shown_by = "gpu_utilization",
    .find = find,
};

}  // namespace sextant::analysis::rules::idle_gpu
