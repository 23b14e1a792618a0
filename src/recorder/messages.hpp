#pragma once

// What the supervisor tells the sampler. Both are one program, so structs travel as they are.

#include <array>

#include "recorder/system.hpp"

namespace sextant::recorder {

/// A child of the supervisor, the command or an orphan, as it was just before being reaped.
struct Reaped {
    pid_t pid = 0;
    bool had_children = false;
    std::array<char, 16> name{};
    Count start_ns = 0;
    Count own_cpu_ns = 0;
    Count children_cpu_ns = 0;
    Count high_kib = 0;  ///< The highest resident set of it or any descendant.
};

/// A signal that was received, or the command's end.
struct Notice {
    int signal = 0;
    bool has_ended = false;
    bool ignored_children = false;  ///< Something that was reaped had ignored SIGCHLD.
    int wait_status = 0;
    Count cpu_ns = 0, system_ns = 0, high_kib = 0;  ///< Of all that was reaped.
};

/// One side's ends of the channels between the two.
struct Channels {
    Descriptor notices;  ///< The sampler answers on it with messages for the user.
    Descriptor reaped;   ///< A pipe, which the sampler empties at each look.
    Descriptor witness;
};

}  // namespace sextant::recorder
