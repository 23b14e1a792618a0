#pragma once

#include "recorder/system.hpp"

namespace sextant::recorder {

/// What a process is called in a recording: "bwa", or for an interpreter "python3 fit.py". `name` is the
/// kernel's, which has only 15 bytes. Nothing in the moment of an exec, when it has no arguments yet.
std::optional<std::string> program_name(pid_t pid, const std::string& name);

/// The script in the text of /proc/PID/cmdline. Empty if there is none, or `name` is no interpreter's.
std::string script_of(std::string_view name, std::string_view command_line);

}  // namespace sextant::recorder
