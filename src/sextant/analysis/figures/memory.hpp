#pragma once

#include <optional>
#include <span>
#include <string>

#include "sextant/analysis/figures/bound.hpp"
#include "sextant/model/job.hpp"

// What a peak of memory does and does not show.
namespace sextant::analysis {

/// What was sampled of a run's memory.
struct MemorySamples {
    double node_bytes = 0;  ///< The fullest node's peak, without the slack of an upper bound. 0 if unknown.
    double count = 0;
};

/// From the record. Where steps were kept, it tells more.
MemorySamples memory_samples(const accounting::Run& run, std::span<const accounting::Step> steps);
inline MemorySamples memory_samples(const accounting::Run& run) {
    return memory_samples(run, run.steps());
}

struct MemoryVerdict {
    bool killed = false;        ///< For lack of memory: the run, or one of its steps.
    bool shared_pages = false;  ///< Far above the limit and not killed, so pages were counted more than once.
    bool may_be_cache = false;  ///< At the limit, after enough I/O to fill it with file cache.
    bool partial = false;       ///< Seldom sampled, or still running.
    const accounting::Step* killed_step = nullptr;
    std::optional<double> killed_at_bytes;  ///< The limit on each node that it ran into.

    /// The bound of a peak whose source alone gives it `own`.
    [[nodiscard]] Bound bound_from(Bound own) const {
        if (killed) return Bound::lower;
        if (shared_pages) return Bound::upper;
        return own | (partial ? Bound::lower : Bound::exact) | (may_be_cache ? Bound::upper : Bound::exact);
    }
};

MemoryVerdict judge_memory(const accounting::Run& run, std::span<const accounting::Step> steps,
                           const MemorySamples& samples);
inline MemoryVerdict judge_memory(const accounting::Run& run, const MemorySamples& samples) {
    return judge_memory(run, run.steps(), samples);
}

/// What the source alone says of a peak over all tasks.
Bound bound_of_source(accounting::MemorySource source, const accounting::Record& record,
                      accounting::Maybe<std::int32_t> tasks);

/// The memory granted on each node.
std::optional<double> node_memory_limit(const accounting::Record& record);

/// Steps ran side by side, each with a part of the job's memory. Under one --mem, each would wait to have all
/// of it.
bool steps_divide_memory(const accounting::Run& run);

/// The peak of the node that held most.
struct NodePeak {
    double at_least = 0;
    double at_most = 0;  ///< As sampled.
    std::string node;    ///< Empty if not known.
};

/// From jobstats, else from the steps, which add up where they ran side by side.
std::optional<NodePeak> fullest_node(const accounting::Run& run);

}  // namespace sextant::analysis
