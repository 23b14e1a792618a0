#pragma once

#include "sextant/analysis/usage/usage.hpp"

namespace sextant::analysis {

/// The mean number of CPUs and GPUs in use over equal intervals. A curve is empty if it is unknown.
struct Load {
    std::vector<Instant> edges;
    std::vector<double> allocated_cpus;
    std::vector<double> used_cpus;
    std::vector<double> allocated_gpus;
};
Load load_over_time(std::span<const accounting::Job> jobs, const UsageQuery& query,
                    std::size_t max_intervals);

}  // namespace sextant::analysis
