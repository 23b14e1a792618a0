#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "sextant/analysis/timeline/level_sum.hpp"
#include "sextant/analysis/timeline/timeline.hpp"
#include "sextant/base/time/span_set.hpp"
#include "sextant/model/samples.hpp"

// What only a recording's series show. Times are seconds since the job started.

namespace sextant::analysis {

struct GpuUse {
    std::string node;
    std::string name;
    double observed_s = 0;
    double busy_s = 0;
    std::vector<TimeSpan> idle;  ///< Sorted and disjoint.
};

/// A stretch in which one thread of a team worked, while at other times several did.
struct LoneStretch {
    std::size_t team = 0;  ///< In Recording::teams.
    TimeSpan span;
    double useful_cpu_s = 0;
};

struct RecordedUse {
    double node_summed_rss_bytes = 0;  ///< The peak of the fullest node, as Slurm counts memory.
    std::map<StepId, double> step_summed_rss_bytes;  ///< Likewise in each step, by its tasks' peaks.
    std::vector<GpuUse> gpus;
    std::vector<LoneStretch> lone_stretches;
};

class RecordedUseBuilder {
public:
    RecordedUseBuilder(const profile::Recording& recording, FineInstant origin);

    void add(const profile::SeriesRef& where, const profile::Samples& samples);
    [[nodiscard]] RecordedUse finish();

private:
    void add_gpu(const profile::SeriesRef& where, const profile::Samples& samples);
    void add_team(std::size_t team, const profile::Samples& samples);

    const profile::Recording& recording_;
    FineInstant origin_;
    RecordedUse use_;
    std::map<const profile::Node*, double> summed_peaks_;
    std::map<std::string, profile::LevelSum> summed_rss_;
    std::map<std::pair<std::string, std::string>, std::pair<GpuUse, SpanSet>> gpus_;
    std::multimap<std::tuple<StepId, std::string_view, std::int64_t>, std::size_t> teams_;
};

}  // namespace sextant::analysis
