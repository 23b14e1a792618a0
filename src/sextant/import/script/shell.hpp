#pragma once

#include <string_view>

#include "sextant/model/script_settings.hpp"

// The commands of a batch script, as the shell would expand them in a given job. Nothing is run, so every
// branch counts.
namespace sextant::batch {

/// Takes any text. In another language than the shell's, all of it is the input of one command.
ShellReading read_shell(std::string_view script, const Allocation& allocation);

/// "java" of "/usr/bin/java"
inline std::string_view program_name(std::string_view word) {
    return word.substr(word.rfind('/') + 1);
}

}  // namespace sextant::batch
