#include "recorder/parent.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "recorder/identity.hpp"
#include "recorder/relay.hpp"

namespace sextant::recorder {
namespace {

Count ns_of(const timeval& time) {
    return time.tv_sec * ns_per_s + time.tv_usec * 1000;
}

// Before it is reaped, so that the sampler never finds it gone without this.
void report_zombie(pid_t pid, const Descriptor& pipe) {
    const std::optional<Stat> stat = read_stat(pid);
    if (!stat) return;
    Reaped reaped{.pid = pid,
                  .had_children = stat->child_faults > 0,
                  .start_ns = stat->start_ns,
                  .own_cpu_ns = process_cpu_ns(pid).value_or(0)};
    stat->name.copy(reaped.name.data(), reaped.name.size() - 1);
    siginfo_t ended{};
    rusage usage{};
    // The system call, unlike its wrapper, gives the usage without reaping.
    ::syscall(SYS_waitid, P_PID, pid, &ended, WEXITED | WNOWAIT | WNOHANG, &usage);
    const Count cpu_ns = ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
    reaped.children_cpu_ns = excess(cpu_ns, reaped.own_cpu_ns);
    reaped.high_kib = usage.ru_maxrss;
    // A full pipe costs only the name.
    [[maybe_unused]] const ssize_t written = ::write(pipe.get(), &reaped, sizeof reaped);
}

void reap(const Launch& launch, const Descriptor& pipe, Relay& relay, Notice& outcome) {
    for (;;) {
        siginfo_t changed{};
        if (::waitid(P_ALL, 0, &changed, WEXITED | WSTOPPED | WCONTINUED | WNOWAIT | WNOHANG) != 0 ||
            changed.si_pid == 0)
            return;
        const pid_t pid = changed.si_pid;
        const bool is_witness = std::ranges::count(launch.witnesses, pid) > 0;
        const bool is_zombie =
            changed.si_code == CLD_EXITED || changed.si_code == CLD_KILLED || changed.si_code == CLD_DUMPED;
        if (is_zombie && !is_witness) report_zombie(pid, pipe);
        int status = 0;
        rusage usage{};
        if (::wait4(pid, &status, WNOHANG | WUNTRACED | WCONTINUED, &usage) != pid) continue;
        relay.note_child(pid, status);
        if (is_witness || (!WIFEXITED(status) && !WIFSIGNALED(status))) continue;
        outcome.cpu_ns += ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
        outcome.system_ns += ns_of(usage.ru_stime);
        outcome.high_kib = std::max<Count>(outcome.high_kib, usage.ru_maxrss);
        if (pid != launch.command) continue;
        outcome.has_ended = true;
        outcome.wait_status = status;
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

void run_parent(const Command& command, pid_t stand_in, pid_t sampler, ParentChannels& channels) {
    JobGroup group(stand_in);
    Launch launch{stand_in, ::getpid(), start_command(command, channels)};
    if (launch.command < 0) return;
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    // The other end of a pipe or PMI socket must see it close when the command closes it.
    close_descriptors_except({channels.stand_in.get(), channels.notices.get(), channels.reaped.get(),
                              channels.gate_in.get(), group.terminal()});
    group.admit(launch.command);
    Relay relay(group, stand_in, sampler, std::move(channels.stand_in), channels.notices);
    launch.witnesses = relay.begin(launch.command);
    send_message(channels.notices, launch);
    channels.gate_in = {};

    Notice outcome;
    for (;;) {
        const bool had_ended = outcome.has_ended;
        reap(launch, channels.reaped, relay, outcome);
        if (!relay.has_stand_in()) return relay.pass_on_kill();
        if (outcome.has_ended && !had_ended) {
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

void become_parent(const Command& command, pid_t stand_in, pid_t sampler, ParentChannels channels) {
    ::prctl(PR_SET_NAME, parent_name.data());
    run_parent(command, stand_in, sampler, channels);
    ::_exit(0);
}

}  // namespace sextant::recorder
