#include "recorder/parent.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "recorder/identity.hpp"
#include "recorder/reaping.hpp"
#include "recorder/relay.hpp"

namespace sextant::recorder {
namespace {

void reap(const Launch& launch, const Descriptor& pipe, Relay& relay, Notice& outcome) {
    while (const std::optional<ChangedChild> child = reap_child(pipe, launch.witnesses)) {
        relay.note_child(child->pid, child->wait_status);
        outcome.cpu_ns += child->cpu_ns;
        outcome.system_ns += child->system_ns;
        outcome.high_kib = std::max(outcome.high_kib, child->high_kib);
        if (child->pid != launch.command || !child->has_ended()) continue;
        outcome.has_ended = true;
        outcome.wait_status = child->wait_status;
    }
}

pid_t start_command(const Command& command, ParentChannels& channels) {
    const pid_t parent = ::getpid();
    const pid_t pid = ::fork();
    if (pid != 0) return pid;
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (::getppid() != parent) ::raise(SIGKILL);
    channels.gate_in = {};
    wait_readable(channels.gate_out.get(), sampler_timeout_ms);
    command.become();
}

void run_parent(const Command& command, Launch launch, JobGroup& group, ParentChannels& channels) {
    launch.parent = ::getpid();
    launch.command = start_command(command, channels);
    if (launch.command < 0) return;
    // The other end of a pipe or PMI socket must see it close when the command closes it.
    close_descriptors_except({channels.stand_in.get(), channels.adopter.get(), channels.notices.get(),
                              channels.reaped.get(), channels.gate_in.get(), group.terminal()});
    group.admit(launch.command);
    Relay relay(group, launch, std::move(channels.stand_in), std::move(channels.adopter), channels.notices);
    launch.witnesses = relay.begin();
    send_message(channels.notices, launch);
    channels.gate_in = {};

    Notice outcome;
    for (bool has_told = false;;) {
        reap(launch, channels.reaped, relay, outcome);
        if (!relay.has_stand_in()) return relay.pass_on_kill();
        // The adopter answers once it has reaped the zombies that the command left.
        if (outcome.has_ended && !relay.awaits_adopter() && !std::exchange(has_told, true)) {
            const timeval patience{.tv_sec = sampler_timeout_ms / 1000};
            ::setsockopt(channels.notices.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
            send_message(channels.notices, outcome);
        }
        relay.act();
        if (relay.is_done()) break;
        relay.wait();
    }
    group.return_terminal();
    // The sampler's last poll needs this process.
    relay.report_end(outcome.wait_status);
}

}  // namespace

void Command::become() const {
    ::sigaction(SIGCHLD, &child_action, nullptr);
    ::sigprocmask(SIG_SETMASK, &mask, nullptr);
    ::execvp(words[0], words);
    const int error = errno;
    print_message(std::string("cannot run ") + words[0] + ": " + std::strerror(error));
    ::_exit(error == ENOENT ? 127 : 126);
}

void become_parent(const Command& command, const Launch& launch, JobGroup& group, ParentChannels& channels) {
    ::prctl(PR_SET_NAME, parent_name.data());
    run_parent(command, launch, group, channels);
    ::_exit(0);
}

}  // namespace sextant::recorder
