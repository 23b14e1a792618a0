#pragma once

#include "sextant/analysis/findings/rule.hpp"

// What the rules on ranks also look for among the OpenMP threads of a recording.

namespace sextant::analysis {

/// Sampling puts up to this share of the time spent waiting down as work.
inline constexpr double misread_wait_share = 0.1;
/// A recorder's counters are exact, so a few seconds show an imbalance; less is start-up.
inline constexpr double min_recorded_s = 3;
inline constexpr double min_extra_work_s = 0.5;

/// The team in which one thread is furthest above `min_ratio` times the median thread's useful time.
Findings find_thread_imbalance(const JobReport& report, const Thresholds& thresholds, double min_ratio);

/// The team whose main thread worked alone for longest.
Findings find_serial_threads(const JobReport& report, const Thresholds& thresholds);

}  // namespace sextant::analysis
