#pragma once

namespace sextant::compat {

/// Stands in for the sacct of Slurm 1.2, which reads the text accounting log. Returns the exit status.
int sacct_main(int argc, char** argv);

}  // namespace sextant::compat
