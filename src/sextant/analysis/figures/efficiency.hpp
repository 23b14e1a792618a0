#pragma once

#include <optional>

#include "sextant/model/job.hpp"

namespace sextant::analysis {

/// A ratio of two sums over only those runs that have both, so that it is weighted by resource-hours.
struct Share {
    double used = 0;
    double allocated = 0;

    [[nodiscard]] std::optional<double> ratio() const {
        return allocated > 0 ? std::optional(used / allocated) : std::nullopt;
    }
    Share& operator+=(const Share& other) {
        used += other.used;
        allocated += other.allocated;
        return *this;
    }
};

/// Adds `part` if it is known.
inline void add_known(std::optional<double>& total, std::optional<double> part) {
    if (part) total = total.value_or(0) + *part;
}

/// The figures of a run or a job, as docs/figures.md defines them. Efficiencies are fractions.
struct Figures {
    std::optional<double> elapsed_s;  ///< Over all runs.
    std::optional<double> wait_s;     ///< From submission to start, over all runs that started.
    std::optional<double> cpus;       ///< Of the last run, as are the GPUs.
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
    std::optional<double> mem_peak_bytes;  ///< Of the run with the highest peak, as are the next three.
    std::optional<double> mem_alloc_bytes;
    std::optional<double> mem_efficiency;
    accounting::MemorySource mem_source = accounting::MemorySource::none;
    std::optional<double> energy_j;
    std::optional<double> read_bytes;
    std::optional<double> written_bytes;

    Share cpu;     ///< CPU-seconds.
    Share memory;  ///< Byte-seconds, with the peak held for the whole run.
    Share gpu;     ///< GPU-seconds.
    Share time;    ///< Seconds elapsed and allowed.
};

Figures figures_of(const accounting::Run& run);
Figures figures_of(const accounting::Job& job);
Figures figures_of(const accounting::Step& step);

/// The most that a step can have held on one node: its share of the tasks, each as large as the largest.
std::optional<double> node_memory_bound(const accounting::Run& run, const accounting::Step& step);

/// Adds the amounts and shares of `part`, and renews the CPU and GPU efficiencies. The rest is left.
void add_amounts(Figures& total, const Figures& part);

}  // namespace sextant::analysis
