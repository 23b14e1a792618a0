#pragma once

namespace sextant::cli {

/// The whole of the `sextant` program, which takes over the process's signals. Returns its exit status.
int run_program(int argc, char** argv);

}  // namespace sextant::cli
