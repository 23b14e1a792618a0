#pragma once

#include <string_view>

#include "sextant/import/script/amounts.hpp"
#include "sextant/import/script/shell.hpp"

// The threads, memory and deadlines that a script gives to its programs.
namespace sextant::batch {

ScriptSettings read_program_settings(std::string_view script, const Allocation& allocation);

}  // namespace sextant::batch
