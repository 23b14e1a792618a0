#include "sextant/cli/program.hpp"
#include "sextant/options.hpp"

/// Private to packaging/wheel/launcher.c.
extern "C" SEXTANT_API int sextant_main(int argc, char** argv) {
    return sextant::cli::run_program(argc, argv);
}
