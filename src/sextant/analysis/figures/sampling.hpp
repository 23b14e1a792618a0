#pragma once

#include "sextant/model/scheduler.hpp"

namespace sextant::analysis {

/// With this many, steady growth hides at most a tenth of the peak behind the last one.
inline constexpr double enough_samples = 10;

/// A run that ends sooner shows nothing of what the work needs.
inline constexpr double shortest_real_run_s = 3;

/// How often accounting sampled something of this run that lasted so long.
inline double samples_in(double seconds, const accounting::Run& run) {
    if (!run.sample_interval_s) return seconds / scheduler_of(run).books.sample_interval_s;
    return *run.sample_interval_s == 0 ? 0 : seconds / *run.sample_interval_s;
}

/// Each step is sampled from its own start, so a long script of short steps is seen no better than one of
/// them.
inline bool works_in_steps(double launched_s, double elapsed_s) {
    constexpr double material_ratio = 0.25;
    return launched_s > material_ratio * elapsed_s;
}

}  // namespace sextant::analysis
