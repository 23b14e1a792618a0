#include "recorder/job_group.hpp"

#include <fcntl.h>

#include "recorder/identity.hpp"
#include "recorder/messages.hpp"

namespace sextant::recorder {
namespace {

// The configuration may lie on a file system that hangs.
Standing hear_standing(const Descriptor& to_sampler) {
    constexpr Count patience_ms = 2000;
    if (!wait_readable(to_sampler.get(), patience_ms)) return {};
    return receive_message<Standing>(to_sampler).value_or(Standing{});
}

}  // namespace

JobGroup::JobGroup(pid_t stand_in, const Descriptor& to_sampler) : launchers_(::getpgrp()) {
    const Standing standing = hear_standing(to_sampler);
    if (launchers_ != stand_in) return;
    terminal_ = Descriptor(::open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    const bool is_task = is_slurms_task(stand_in);
    is_launched_ = (is_task || standing.is_mpi_rank) && ::tcgetpgrp(terminal_.get()) != launchers_;
    if (is_launched_) terminal_ = {};
    is_split_ = !is_launched_ || !is_task || !standing.tracks_by_group;
    has_company_ = terminal_ || is_task;
    feeds_pipe_ = is_pipe_or_socket(STDOUT_FILENO) || is_pipe_or_socket(STDERR_FILENO);
}

void JobGroup::stand_aside() const {
    if (is_split_) ::setpgid(0, 0);
}

void JobGroup::admit(pid_t command) {
    is_split_ = is_split_ && ::setpgid(command, command) == 0;
    commands_ = is_split_ ? command : launchers_;
    offer_terminal();
}

bool JobGroup::is_orphaned() const {
    if (!is_split_) return false;
    const pid_t launcher = read_stat(launchers_).value_or(Stat{}).parent;
    return launcher == 0 || ::getsid(launcher) != ::getsid(0);
}

bool JobGroup::give_terminal(pid_t group) {
    if (!is_split_ || !terminal_) return false;
    const pid_t holder = ::tcgetpgrp(terminal_.get());
    return (holder == launchers_ || holder == commands_) && ::tcsetpgrp(terminal_.get(), group) == 0;
}

void JobGroup::offer_terminal() {
    // In a pipeline it is more likely the pager that reads it.
    if (!feeds_pipe_) give_terminal(commands_);
}

void JobGroup::return_terminal() {
    // When a session's leader ends, the group that has the terminal is hung up on.
    if (::getsid(0) != launchers_) give_terminal(launchers_);
}

}  // namespace sextant::recorder
