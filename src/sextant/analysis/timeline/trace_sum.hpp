#pragma once

#include <span>
#include <vector>

#include "sextant/analysis/timeline/timeline.hpp"

namespace sextant::analysis {

/// Twelve days of seconds.
inline constexpr double finest_trace_cells = 1U << 20U;

/// A sum of step functions of time, at a cost that does not depend on how long each step lasts.
/// It resolves `max_cells` ticks, and coarsens beyond.
class TraceSum {
public:
    TraceSum() = default;
    explicit TraceSum(double tick_s, double max_cells = finest_trace_cells)
        : tick_s_(tick_s), cell_s_(tick_s), max_cells_(max_cells) {}

    /// levels[i] holds from edges[i] to edges[i + 1], in seconds since the job started. NaN adds nothing.
    void add(std::span<const double> edges, std::span<const double> levels);
    [[nodiscard]] Trace trace(const Grid& grid, double length_s);

private:
    void spread_open_levels();

    double tick_s_ = 1;
    double cell_s_ = 1;
    double max_cells_ = finest_trace_cells;
    std::vector<double> changes_;
    // The tasks of a node share their moments, so they are summed before they are spread over the cells.
    std::vector<double> open_edges_;
    std::vector<double> open_levels_;
};

}  // namespace sextant::analysis
