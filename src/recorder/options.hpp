#pragma once

#include <string>

#include "recorder/system.hpp"

namespace sextant::recorder {

struct Options {
    std::string folder;  ///< Empty for the default place.
    MaybeCount interval_ms;
    bool steps = false;
    bool help = false;
    char** command = nullptr;  ///< Ends with a null pointer, as argv does.
};

/// Throws std::invalid_argument for wrong usage.
Options parse_options(char** arguments);

}  // namespace sextant::recorder
