#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "sextant/analysis/timeline/coverage.hpp"
#include "sextant/analysis/timeline/timeline.hpp"
#include "sextant/analysis/timeline/trace_sum.hpp"
#include "sextant/model/samples.hpp"

namespace sextant::analysis {

/// Builds a Timeline in one pass over a job's series, without knowing how long the job ran.
class TimelineBuilder {
public:
    /// The more tasks there are in all steps together, the fewer intervals each keeps.
    TimelineBuilder(FineInstant origin, std::size_t task_count, bool fine_clock = false,
                    double max_cells = finest_trace_cells);

    /// Later series belong to this step. Their samples are folded.
    /// Returns a number by which to come back to it.
    std::size_t begin_step(StepId id, FineInstant start, Tracks tracks = Tracks::slurm_tasks);
    void resume_step(std::size_t number);
    void add_task(std::int64_t rank, const std::string& node, const profile::Samples& samples);
    /// A moment of a node or a device counts once, however many steps recorded it.
    void add_shared(const profile::SeriesRef& where, const profile::Samples& samples);
    [[nodiscard]] Timeline finish();

private:
    /// The part of a sample's interval that lies in one interval of the step's grid.
    struct Piece {
        std::size_t row;
        std::size_t index;
        double ratio;
    };
    /// levels[i] holds from edges[i] to edges[i + 1].
    struct StepFunction {
        std::span<const double> edges;
        std::span<const double> levels;
    };

    void take_times(const profile::Samples& samples);
    void make_room(double until);
    void cut_into_pieces();
    void fill_curve(std::vector<float>& curve, bool is_amount, std::span<const double> values) const;
    StepFunction over_time(profile::FieldId id, std::span<const double> values);

    Timeline timeline_;
    std::size_t current_ = 0;
    std::size_t max_intervals_;
    double tick_s_;
    profile::ByField<TraceSum> sums_;
    profile::Coverage coverage_;

    // Of the latest series. The tasks of a node share their times, so these are seldom worked out again.
    std::vector<FineInstant> times_;
    std::vector<double> edges_;  ///< Since the job started, and then the end of the last level.
    std::vector<double> per_second_;
    TimeSpan longest_gap_;
    std::vector<Piece> pieces_;  ///< Empty when the times or the grid have changed.
    std::vector<double> rates_;
};

}  // namespace sextant::analysis
