#pragma once

#include <sys/wait.h>

#include <span>

#include "recorder/messages.hpp"

namespace sextant::recorder {

struct ChangedChild {
    pid_t pid = 0;
    int wait_status = 0;
    /// With its descendants. Zero unless it has ended and is the job's.
    Count cpu_ns = 0, system_ns = 0, high_kib = 0;

    [[nodiscard]] bool has_ended() const { return WIFEXITED(wait_status) || WIFSIGNALED(wait_status); }
};

/// The next child that has ended, stopped or gone on; never waits. Of one that has ended, the sampler is told
/// through `pipe`, unless it is one of the recorder's `helpers`.
std::optional<ChangedChild> reap_child(const Descriptor& pipe, std::span<const pid_t> helpers);

}  // namespace sextant::recorder
