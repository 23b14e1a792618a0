#include "sextant/analysis/usage/cluster_load.hpp"

#include <algorithm>
#include <numeric>

#include "sextant/analysis/usage/split.hpp"

namespace sextant::analysis {
namespace {

/// Adds `level` over a span to the mean of each interval, kept as differences from one interval to the next.
void add_to_load(std::vector<double>& changes, const Load& load, HeldSpan span, double level) {
    changes.resize(load.edges.size() + 1);
    const Instant width = load.edges[1] - load.edges[0];
    for (const auto& [instant, change] : {std::pair{span.from, level}, {span.to, -level}}) {
        const auto index = static_cast<std::size_t>((instant - load.edges[0]) / width);
        const double before = static_cast<double>(instant - load.edges[index]) / static_cast<double>(width);
        changes[index] += change * (1 - before);
        changes[index + 1] += change * before;
    }
}

}  // namespace

Load load_over_time(std::span<const accounting::Job> jobs, const UsageQuery& query,
                    std::size_t max_intervals) {
    const auto for_each_span = [&](const auto& visit) {
        for (const auto& job : jobs) {
            for (const accounting::Run* run : job.runs) {
                const HeldSpan whole = held_span(*run).value_or(HeldSpan{});
                if (const HeldSpan span = within_window(whole, query); span.from < span.to)
                    visit(*run, whole, span);
            }
        }
    };
    std::optional<HeldSpan> all;
    for_each_span([&](const accounting::Run&, HeldSpan, HeldSpan span) {
        all = all ? HeldSpan{std::min(all->from, span.from), std::max(all->to, span.to)} : span;
    });
    Load load;
    if (!all) return load;
    const Instant width = ((all->to - all->from - 1) / static_cast<Instant>(max_intervals)) + 1;
    for (Instant edge = all->from; edge < all->to + width; edge += width) load.edges.push_back(edge);

    for_each_span([&](const accounting::Run& run, HeldSpan whole, HeldSpan span) {
        const Figures figures = figures_of(run);
        const auto length = static_cast<double>(whole.to - whole.from);
        if (figures.core_s) add_to_load(load.allocated_cpus, load, span, *figures.core_s / length);
        if (figures.cpu.allocated > 0) add_to_load(load.used_cpus, load, span, figures.cpu.used / length);
        if (const double gpu_s = figures.gpu_s.value_or(0); gpu_s > 0)
            add_to_load(load.allocated_gpus, load, span, gpu_s / length);
    });
    for (auto* curve : {&load.allocated_cpus, &load.used_cpus, &load.allocated_gpus}) {
        std::partial_sum(curve->begin(), curve->end(), curve->begin());
        if (!curve->empty()) curve->resize(load.edges.size() - 1);
        for (double& level : *curve)
            level = level < 1e-9 ? 0 : level;  // Rounding leaves specks where nothing ran.
    }
    return load;
}

}  // namespace sextant::analysis
