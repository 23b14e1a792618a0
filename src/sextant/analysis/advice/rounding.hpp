#pragma once

#include <string>

// Round numbers to ask Slurm for, and how sbatch spells them.
namespace sextant::analysis {

/// Rounds up to a size that a person would write: 100M, 350M, 1500M, 6G, 48G.
double round_up_memory(double bytes);
/// Rounds up to whole minutes, and more coarsely for longer times.
double round_up_time(double seconds);

/// "350M", "6G"
std::string spell_memory(double bytes);
/// "00:10:00", "2-12:00:00"
std::string spell_time(double seconds);

}  // namespace sextant::analysis
