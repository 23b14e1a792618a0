#pragma once

#include <string>

#include "sextant/cli/command.hpp"

namespace sextant::cli {

/// "sextant extract [options] [ID] INPUT..."
std::string usage_line(const CommandInfo& info, const Flags& flags);
/// "-o, --output FILE"
std::string spelling_of(const Flag& flag);

std::string command_help(const CommandInfo& info, const Flags& flags);
std::string program_help();

}  // namespace sextant::cli
