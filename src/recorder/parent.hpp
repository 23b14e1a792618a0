#pragma once

#include <csignal>

#include "recorder/job_group.hpp"
#include "recorder/messages.hpp"

namespace sextant::recorder {

/// A command, and what it inherits that the recorder has changed for itself.
struct Command {
    char** words = nullptr;
    sigset_t mask{};
    struct sigaction child_action{};

    [[noreturn]] void become() const;
};

struct ParentChannels {
    Descriptor stand_in, adopter, notices, reaped;
    Descriptor gate_out, gate_in;  ///< The command starts when all have closed `gate_in`.
};

/// Starts the command, reaps it, and relays signals. `launch` names the recorder's processes so far.
[[noreturn]] void become_parent(const Command& command, const Launch& launch, JobGroup& group,
                                ParentChannels& channels);

}  // namespace sextant::recorder
