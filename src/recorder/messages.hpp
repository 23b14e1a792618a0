#pragma once

// What the recorder's processes tell each other. All are one program, so structs travel as they are.

#include <sys/socket.h>

#include <array>

#include "recorder/stderr_watch.hpp"
#include "recorder/system.hpp"

namespace sextant::recorder {

/// The job does not wait longer than this for the sampler, as on a file system that hangs.
inline constexpr Count sampler_timeout_ms = 10'000;

/// The sampler's first message. It may have to read the scheduler's configuration for this.
struct Standing {
    bool is_mpi_rank = false;
    bool tracks_by_group = true;  ///< See JobFacts.
};

/// The first message to the sampler.
struct Launch {
    pid_t stand_in = 0;  ///< What the launcher started. This and the next four are 0 under the task prolog.
    pid_t sampler = 0, adopter = 0, link = 0, parent = 0;
    pid_t command = 0;
    std::array<pid_t, 2> witnesses{};  ///< Children of the parent that are not the command's.
    bool was_running = false;          ///< We joined it, so what it has used until now is left out.

    [[nodiscard]] pid_t top() const { return stand_in != 0 ? stand_in : command; }
    /// Whether it is a child of the adopter or the parent, yet not the job's.
    [[nodiscard]] bool is_helper(pid_t pid) const {
        return pid == link || pid == parent || pid == witnesses[0] || pid == witnesses[1];
    }
};

/// The command or an orphan, as it was just before being reaped.
struct Reaped {
    pid_t pid = 0;
    bool had_children = false;
    std::array<char, 16> name{};
    Count start_ns = 0;
    Count own_cpu_ns = 0;
    Count children_cpu_ns = 0;
    Count high_kib = 0;  ///< The highest resident set of it or any descendant.
};

/// To the sampler: a signal that was received, or the command's end.
struct Notice {
    int signal = 0;
    bool is_recorded = true;  ///< False for a signal that says nothing about the job.
    bool has_ended = false;
    int wait_status = 0;
    Count cpu_ns = 0, system_ns = 0, high_kib = 0;  ///< Of all that the parent reaped.
};

/// The sampler's ends of its channels.
struct Channels {
    Descriptor notices;
    Descriptor reaped;         ///< A pipe, which the sampler empties at each poll.
    Descriptor lines;          ///< To the stand-in: messages for the user, after the end.
    Descriptor door;           ///< To the stand-in; see memory_door.hpp.
    bool is_terminal = false;  ///< Where the messages go.
    StderrWatch stderr_watch;
};

/// On `lines`, before the end: the command has let go of its standard error.
inline constexpr std::string_view release_stderr = "-";
/// On `lines`, before the end: the sampler is ready for orphans to go to init.
inline constexpr std::string_view release_orphans = "+";
/// On `lines`, begins a text that is printed as it is.
inline constexpr char verbatim_mark = '\n';

template <typename Message>
bool send_message(const Descriptor& socket, const Message& message, int flags = 0) {
    return ::send(socket.get(), &message, sizeof message, MSG_NOSIGNAL | flags) == sizeof message;
}

/// Nothing once the other end has gone.
template <typename Message>
std::optional<Message> receive_message(const Descriptor& socket) {
    Message message;
    if (::recv(socket.get(), &message, sizeof message, 0) != sizeof message) return std::nullopt;
    return message;
}

}  // namespace sextant::recorder
