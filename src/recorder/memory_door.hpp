#pragma once

// Under Yama's scope 1, only a process's ancestors may open its memory. That is checked only on opening, so
// the stand-in opens it for the helper that asks, and passes the descriptor on. A thread's system call is
// checked at each read, so the stand-in reads that itself.

#include "recorder/system.hpp"

namespace sextant::recorder {

/// /proc/PID/mem, to read. Without a door it is opened directly. Sets errno on failure.
Descriptor open_memory(pid_t pid, const Descriptor& door);

/// The line of /proc/PID/task/TID/syscall; empty if it cannot be read.
std::string read_system_call(pid_t pid, pid_t thread, const Descriptor& door);

/// Answers one request. False once nobody is left to ask.
bool answer_door(const Descriptor& door);

/// Whether Yama would refuse every such request. It logs each, so none should follow the first.
bool is_all_memory_closed(const Descriptor& door);

/// Why it failed with this errno, for the user.
std::string memory_refusal(int error);

}  // namespace sextant::recorder
