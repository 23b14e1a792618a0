#pragma once

// Round numbers to ask a scheduler for.
namespace sextant::analysis {

/// Rounds up to a size that a person would write: 100M, 350M, 1500M, 6G, 48G.
double round_up_memory(double bytes);
/// Rounds up to whole minutes, and more coarsely for longer times.
double round_up_time(double seconds);

}  // namespace sextant::analysis
