#include "sextant/analysis/timeline/trace_sum.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <functional>

namespace sextant::analysis {

void TraceSum::add(std::span<const double> edges, std::span<const double> levels) {
    std::size_t count = levels.size();
    while (count > 0 && !std::isfinite(levels[count - 1])) --count;
    if (count == 0 || edges[count] <= 0) return;
    if (count != open_levels_.size() ||
        std::memcmp(edges.data(), open_edges_.data(), (count + 1) * sizeof(double)) != 0) {
        spread_open_levels();
        open_edges_.assign(edges.begin(), edges.begin() + static_cast<std::ptrdiff_t>(count) + 1);
        open_levels_.assign(count, 0);
    }
    for (std::size_t index = 0; index < count; ++index)
        open_levels_[index] += std::isnan(levels[index]) ? 0 : levels[index];
}

void TraceSum::spread_open_levels() {
    const std::span<const double> edges = open_edges_;
    const std::span<const double> levels = open_levels_;
    const std::size_t count = levels.size();
    if (count == 0) return;
    for (; edges[count] >= max_cells_ * cell_s_; cell_s_ *= 2) join_pairs(changes_, std::plus<>());
    const auto cell = [per_second = 1 / cell_s_](double time) {
        return static_cast<std::size_t>(static_cast<std::int64_t>(std::max(time, 0.0) * per_second));
    };
    changes_.resize(std::max(changes_.size(), cell(edges[count]) + 1));
    std::size_t from = cell(edges[0]);
    for (std::size_t index = 0; index < count; ++index) {
        const std::size_t to = cell(edges[index + 1]);
        if (to != from) {
            changes_[from] += levels[index];
            changes_[to] -= levels[index];
        }
        from = to;
    }
    open_edges_.clear();
    open_levels_.clear();
}

Trace TraceSum::trace(const Grid& grid, double length_s) {
    spread_open_levels();
    if (changes_.empty()) return {};
    Trace trace{std::vector<double>(grid.count), std::vector<double>(grid.count)};
    double level = 0;
    double highest = 0;
    for (std::size_t cell = 0; cell < changes_.size(); ++cell) {
        level += changes_[cell];
        highest = std::max(highest, level);
        // Adding and taking away the same levels leaves rounding dust.
        const double value = level > highest * 1e-9 ? level : 0;
        const double time = static_cast<double>(cell) * cell_s_;
        const std::size_t index = grid.index_of(time);
        trace.peak[index] = std::max(trace.peak[index], value);
        if (time >= length_s) continue;
        // A coarse cell may reach into the next interval, or past the end.
        const double end = cell_s_ > tick_s_ ? std::min(time + cell_s_, length_s) : time + cell_s_;
        const double beyond =
            cell_s_ > tick_s_ && index + 1 < grid.count ? std::max(0.0, end - grid.edge(index + 1)) : 0;
        trace.mean[index] += value * (end - time - beyond);
        if (beyond > 0) trace.mean[index + 1] += value * beyond;
    }
    for (std::size_t index = 0; index < grid.count; ++index) {
        trace.mean[index] /= std::clamp(length_s - grid.edge(index), tick_s_, grid.width);
    }
    return trace;
}

}  // namespace sextant::analysis
