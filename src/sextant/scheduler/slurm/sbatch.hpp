#pragma once

#include <string>
#include <string_view>

#include "sextant/model/batch_script.hpp"

// The options of a batch script, as sbatch would take them from its lines and from the environment.
namespace sextant::slurm {

/// Throws Error, naming `source` and the line, for what sbatch would refuse to read.
batch::Script parse_sbatch(std::string_view text, std::string_view source);

/// Adds what sbatch makes of the #BSUB lines, or if there are none of the #PBS lines.
void add_foreign_options(batch::Script& script, std::string_view source);

/// "00:10:00", "2-12:00:00"
std::string spell_time(double seconds);

}  // namespace sextant::slurm
