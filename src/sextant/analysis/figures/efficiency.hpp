#pragma once

#include <optional>

#include <cstdint>
#include <string_view>
#include "sextant/analysis/figures/bound.hpp"
#include "sextant/analysis/figures/memory.hpp"
#include "sextant/model/job.hpp"

namespace sextant::analysis {

/// A ratio of two sums over only those runs that have both, so that it is weighted by resource-hours.
struct Ratio {
    double used = 0;
    double allocated = 0;

    [[nodiscard]] std::optional<double> ratio() const {
        return allocated > 0 ? std::optional(used / allocated) : std::nullopt;
    }
    Ratio& operator+=(const Ratio& other) {
        used += other.used;
        allocated += other.allocated;
        return *this;
    }
};

/// Adds `part` if it is known.
inline void add_known(std::optional<double>& total, std::optional<double> part) {
    if (part) total = total.value_or(0) + *part;
}

/// Where a figure of CPU or GPU use comes from.
enum class Source : std::uint8_t { accounting, jobstats, profile };

std::string_view source_name(Source source);

/// The figures of a run or a job, as docs/inputs.md defines them. Efficiencies are fractions.
struct Figures {
    std::optional<double> elapsed_s;        ///< Over all runs.
    std::optional<double> wait_s;           ///< From submission to start, over all runs that started.
    std::optional<double> eligible_wait_s;  ///< Likewise, from when each could start.
    std::optional<double> cpus;             ///< Of the last run, as are the GPUs.
    std::optional<double> gpus;
    std::optional<double> core_s;       ///< Allocated.
    std::optional<double> gpu_s;        ///< Allocated.
    std::optional<double> lost_core_s;  ///< Allocated to runs before the last.
    std::optional<double> cpu_s;        ///< Used.
    std::optional<double> cpu_efficiency;
    std::optional<double> time_efficiency;  ///< Of the last run, once it has ended.
    std::optional<double> gpu_utilization;
    std::optional<double> gpu_mem_bytes;
    std::optional<double> gpu_mem_efficiency;
    std::optional<double> mem_peak_bytes;  ///< Of the run with the highest peak, as are the next two.
    std::optional<double> mem_alloc_bytes;
    std::optional<double> mem_efficiency;
    std::optional<double> energy_j;
    std::optional<double> read_bytes;
    std::optional<double> written_bytes;

    Ratio cpu;     ///< CPU-seconds.
    Ratio memory;  ///< Byte-seconds, with the peak held for the whole run.
    Ratio gpu;     ///< GPU-seconds.
    Ratio time;    ///< Seconds elapsed and allowed.

    accounting::MemorySource mem_source = accounting::MemorySource::none;
    Source cpu_source = Source::accounting;
    Source gpu_source = Source::accounting;
    Bound cpu_bound = Bound::exact;
    Bound mem_bound = Bound::exact;
    Bound gpu_bound = Bound::exact;
    Bound energy_bound = Bound::exact;
    Bound io_bound = Bound::exact;
    bool may_exceed_cpus = false;   ///< Its scheduler need not confine it to those that it was given.
    std::int32_t suspect_runs = 0;  ///< Those with a value that cannot be true, which was left unknown.
};

/// The one place that chooses between a run's record and its other sources, and gives each figure its bound.
/// It does not depend on whether the run's steps were kept.
Figures figures_of(const accounting::Run& run, const Sources& sources);
inline Figures figures_of(const accounting::Run& run) {
    return figures_of(run, {run.measured()});
}
/// Adds a job's earlier runs to the `figures` of its last.
void add_earlier_runs(Figures& figures, const accounting::Job& job);
/// The same choice for one of a run's steps. `measured` may be null.
Figures figures_of(const accounting::Step& step, const accounting::Run& run,
                   const accounting::Measured* measured = nullptr);

/// Only sstat gives a step memory before it ends. Its figures are those of Slurm's last sample.
inline bool was_sampled_live(const accounting::Step& step) {
    return is_active(step.state) && step.mem_total_bytes;
}

/// Its tasks are one daemon on each node, which says nothing about the ranks.
bool is_launcher(const accounting::Step& step);

/// More CPU time than the CPUs can give, even allowing for an elapsed time in whole seconds.
bool is_impossible_cpu_time(double cpu_s, const Figures& figures);

/// Whether the energy is more than any node draws.
bool has_impossible_energy(const accounting::Record& record);

/// Takes the peak of memory from `other`, with its allocation and source.
void take_memory(Figures& figures, const Figures& other);

/// Adds the amounts, ratios and bounds of `part`, and renews the CPU and GPU efficiencies. The rest is left.
void add_amounts(Figures& total, const Figures& part);

}  // namespace sextant::analysis
