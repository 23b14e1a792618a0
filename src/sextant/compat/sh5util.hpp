#pragma once

namespace sextant::compat {

/// Stands in for Slurm's sh5util. docs/moving-from-sh5util.md lists each difference.
int sh5util_main(int argc, char** argv);

}  // namespace sextant::compat
