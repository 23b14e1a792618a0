#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "sextant/base/time/instant.hpp"

// A profile boiled down to a size that does not grow with the job's length. Times are seconds since the job
// started. NaN marks an interval without data.
namespace sextant::analysis {

/// Of a whole job's curves: more than a screen has room for.
inline constexpr std::size_t most_job_intervals = 1200;

/// Equal intervals of time.
struct Grid {
    double start = 0;
    double width = 1;
    std::size_t count = 0;

    /// At most `most` intervals, each a whole multiple of `finest`.
    static Grid over(double from, double to, double finest, std::size_t most);

    [[nodiscard]] double edge(std::size_t index) const { return start + width * static_cast<double>(index); }
    /// The interval that holds a time, or the nearest. The grid must not be empty.
    [[nodiscard]] std::size_t index_of(double time) const;
};

struct TimeSpan {
    double from = 0;
    double to = 0;

    [[nodiscard]] double length() const { return to - from; }
};

/// One task, on its step's grid.
struct RankTrack {
    std::int64_t rank = 0;
    std::string node;
    std::size_t samples = 0;
    std::vector<float> cores;      ///< The mean.
    std::vector<float> memory;     ///< The peak, in bytes.
    std::vector<float> read_rate;  ///< Bytes a second.
    std::vector<float> write_rate;
    TimeSpan longest_gap;  ///< Between two samples.
};

enum class Activity { compute, read, write, exchange, serial, idle };

/// A stretch of a step in which its ranks did one kind of thing.
struct Phase {
    Activity activity = Activity::compute;
    std::size_t first = 0;  ///< Intervals of the step's grid, as a half-open range.
    std::size_t last = 0;
    TimeSpan span;
};

struct StepTimeline {
    std::string name;
    bool launched = true;  ///< By srun, unlike the batch, extern and interactive steps.
    TimeSpan span;
    double interval_s = 1;  ///< Between samples.
    Grid grid;
    std::vector<RankTrack> ranks;
    std::vector<Phase> phases;
};

/// A quantity of the whole job. Both are empty if it was not recorded.
struct Trace {
    std::vector<double> mean;
    std::vector<double> peak;  ///< The highest sample in each interval.
};

struct Timeline {
    Instant origin = 0;
    double length_s = 0;
    Grid grid;
    Trace cores;
    Trace memory;  ///< Bytes.
    Trace read_rate;
    Trace write_rate;
    Trace network_rate;               ///< Bytes a second sent by the job's nodes.
    Trace power;                      ///< Watts.
    Trace gpus;                       ///< How many were busy.
    std::vector<StepTimeline> steps;  ///< In order of their start.
};

}  // namespace sextant::analysis
