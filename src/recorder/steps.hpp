#pragma once

// Recording all of a script's srun steps, as Slurm's task prolog and epilog.

#include "recorder/options.hpp"

namespace sextant::recorder {

/// Prints the shell commands that make this program both.
void print_step_settings(const Options& options);

/// Whether Slurm has started this program as either.
bool is_task_hook();
/// Does its part, then runs the user's own prolog or epilog if there was one. Returns the exit status.
int run_task_hook();

}  // namespace sextant::recorder
