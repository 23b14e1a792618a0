#pragma once

// Recording a process that is already running: `record --pid`.

#include "recorder/options.hpp"

namespace sextant::recorder {

/// Returns the exit status.
int join_process(const Options& options);

/// Blocks the signals that ask us to stop. The result is readable once one has come.
Descriptor catch_stop_signals();

struct Joined {
    std::string folder;
    std::vector<std::string> messages;
    bool is_written = false;
    bool has_ended = false;  ///< Or else we left it running.
};

/// Records until it ends, `stop` is readable, or the time is up. This process takes on its job's variables.
Joined record_running(const Options& options, pid_t pid, const Descriptor& stop);

}  // namespace sextant::recorder
