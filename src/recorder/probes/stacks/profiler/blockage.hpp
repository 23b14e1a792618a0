#pragma once

// What a thread that is not running waits for. Nothing here stops or wakes it.

#include "recorder/probes/stacks/profiler/holders.hpp"
#include "recorder/probes/stacks/profiler/subject.hpp"

namespace sextant::recorder {

/// The line of /proc/PID/task/TID/syscall.
struct SystemCall {
    long number = -1;  ///< -1 in a page fault.
    std::array<Count, 6> arguments{};
    Count sp = 0, pc = 0;
};

/// Nothing for a thread that is running.
std::optional<SystemCall> parse_system_call(std::string_view line);

struct Blockage {
    std::string_view on = "other";  ///< journal/records.hpp lists the words.
    journal::Medium medium = journal::Medium::none;
    std::string path;
    std::string variable;
    Holder holder;

    bool operator==(const Blockage&) const = default;
};

/// Without `call`, the kernel's function in which the thread sleeps tells what it can.
Blockage blockage_of(pid_t pid, pid_t thread, const Stat& state, const std::optional<SystemCall>& call,
                     Subject& subject, Holders& holders);

}  // namespace sextant::recorder
