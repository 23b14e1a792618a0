#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sextant/analysis/timeline/timeline.hpp"
#include "sextant/base/time/span_set.hpp"

namespace sextant::analysis {

/// One task's samples in base units. Amounts belong to the interval before their time. A column may be empty.
struct TaskSamples {
    std::int64_t rank = 0;
    std::string node;
    std::span<const Instant> time;  ///< Strictly increasing.
    std::span<const double> cpu_s;
    std::span<const double> memory;
    std::span<const double> read;
    std::span<const double> written;
    std::span<const double> gpu;  ///< A fraction of one GPU.
};

/// A sum of step functions of time, at a cost that does not depend on how long each step lasts.
/// It resolves single seconds for twelve days, and coarsens beyond.
class TraceSum {
public:
    void add(std::int64_t from, std::int64_t to, double level);
    [[nodiscard]] Trace trace(const Grid& grid, double length_s) const;

private:
    std::vector<double> changes_;
    unsigned shift_ = 0;
};

/// Builds a Timeline in one pass over a job's series, without knowing how long the job ran.
class TimelineBuilder {
public:
    enum class NodeSeries { power, network };

    /// The more tasks there are in all steps together, the fewer intervals each keeps.
    TimelineBuilder(Instant origin, std::size_t task_count);

    /// Later series belong to this step.
    void begin_step(std::string name, bool launched, Instant start);
    void add_task(const TaskSamples& task);
    /// Power is a rate and network an amount. A second of a node counts once, however many steps recorded it.
    void add_node_series(NodeSeries kind, const std::string& node, std::span<const Instant> time,
                         std::span<const double> values);
    [[nodiscard]] Timeline finish();

private:
    void make_room(double until);
    void fill_track(RankTrack& track, const TaskSamples& task) const;
    void add_to_sums(const TaskSamples& task);
    [[nodiscard]] double since_origin(Instant time) const {
        return static_cast<double>(time - timeline_.origin);
    }

    Timeline timeline_;
    std::size_t most_intervals_;
    TraceSum cores_, memory_, read_, written_, network_, power_, gpus_;
    std::map<std::pair<NodeSeries, std::string>, SpanSet> recorded_;
};

}  // namespace sextant::analysis
