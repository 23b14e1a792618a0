#include "recorder/supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "recorder/sampler.hpp"
#include "recorder/witness.hpp"

namespace sextant::recorder {
namespace {

// The job does not wait longer than this for a file system that hangs.
constexpr Count finish_timeout_ms = 10'000;
constexpr Count stop_follows_within_ms = 5000;

Count ns_of(const timeval& time) {
    return time.tv_sec * ns_per_s + time.tv_usec * 1000;
}

sigset_t set_of(int signal) {
    sigset_t set;
    ::sigemptyset(&set);
    ::sigaddset(&set, signal);
    return set;
}

bool is_pending(int signal) {
    sigset_t pending;
    return ::sigpending(&pending) == 0 && ::sigismember(&pending, signal) == 1;
}

// Lets a signal that is blocked here have its default effect on this process.
void suffer(int signal) {
    const sigset_t set = set_of(signal);
    std::signal(signal, SIG_DFL);
    ::raise(signal);
    ::sigprocmask(SIG_UNBLOCK, &set, nullptr);
    ::sigprocmask(SIG_BLOCK, &set, nullptr);
}

bool connect_pipe(Descriptor& read_end, Descriptor& write_end, int flags) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC | flags) != 0) return false;
    read_end = Descriptor(ends[0]);
    write_end = Descriptor(ends[1]);
    return true;
}

bool connect_sockets(Descriptor& first, Descriptor& second) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
    first = Descriptor(ends[0]);
    second = Descriptor(ends[1]);
    return true;
}

class Supervisor {
public:
    explicit Supervisor(const Options& options) : options_(options) {}
    [[noreturn]] void run();

private:
    [[noreturn]] void become_command();
    [[noreturn]] void become_sampler(pid_t supervisor, Channels channels, Descriptor gate);
    void start();
    void reap();
    void report_zombie(pid_t pid);
    void pass_on(const siginfo_t& received);
    void finish();

    const Options& options_;
    sigset_t original_mask_{};
    struct sigaction original_child_action_{};
    pid_t command_ = -1, sampler_ = -1;
    Channels channels_;
    Notice outcome_;
    std::string fault_;
    int stop_signal_ = 0;
    Count stop_asked_ms_ = 0;
    bool is_command_stopped_ = false;
};

void Supervisor::become_command() {
    ::sigaction(SIGCHLD, &original_child_action_, nullptr);
    ::sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    ::execvp(options_.command[0], options_.command);
    const int error = errno;
    print_message(std::string("cannot run ") + options_.command[0] + ": " + std::strerror(error));
    ::_exit(error == ENOENT ? 127 : 126);
}

void Supervisor::become_sampler(pid_t supervisor, Channels channels, Descriptor gate) {
    ::prctl(PR_SET_NAME, "sextant-sample");
    channels_ = {};
    close_descriptors_except(
        {channels.notices.get(), channels.reaped.get(), channels.witness.get(), gate.get()});
    fill_standard_descriptors();
    raise_descriptor_limit();
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    start_witness(std::move(channels.witness));
    {
        Sampler sampler(options_, supervisor, command_);
        gate = {};
        sampler.follow_supervisor(std::string(base_name(options_.command[0])), channels);
    }
    ::_exit(0);
}

void Supervisor::start() {
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_BLOCK, &all, &original_mask_);
    const struct sigaction by_default{};
    ::sigaction(SIGCHLD, &by_default, &original_child_action_);
    // All that is opened here closes on exec, so the command has exactly the descriptors that we were given.
    fill_standard_descriptors();

    const pid_t supervisor = ::getpid();
    Channels theirs;
    Descriptor gate_out, gate_in;
    if (connect_sockets(channels_.notices, theirs.notices) &&
        connect_sockets(channels_.witness, theirs.witness) &&
        connect_pipe(theirs.reaped, channels_.reaped, O_NONBLOCK) && connect_pipe(gate_out, gate_in, 0))
        command_ = ::fork();
    if (command_ < 0) {
        print_message(std::string("running the command unrecorded: ") + std::strerror(errno));
        become_command();
    }
    if (command_ == 0) {
        // SIGKILL cannot be passed on, yet whoever sends it means the command.
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (::getppid() != supervisor) ::raise(SIGKILL);
        gate_in = {};
        wait_readable(gate_out.get(), finish_timeout_ms);  // Until the sampler has attached, or died.
        become_command();
    }
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    sampler_ = ::fork();
    if (sampler_ == 0) become_sampler(supervisor, std::move(theirs), std::move(gate_in));
    if (sampler_ < 0) fault_ = std::string("nothing was recorded: ") + std::strerror(errno);
}

void Supervisor::report_zombie(pid_t pid) {
    // Before it is reaped, so that the sampler never finds it gone without this.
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
    outcome_.ignored_children |= stat->ignores_children;
    // A full pipe costs only the name.
    [[maybe_unused]] const ssize_t written = ::write(channels_.reaped.get(), &reaped, sizeof reaped);
}

void Supervisor::reap() {
    for (;;) {
        siginfo_t changed{};
        if (::waitid(P_ALL, 0, &changed, WEXITED | WSTOPPED | WCONTINUED | WNOWAIT | WNOHANG) != 0 ||
            changed.si_pid == 0)
            return;
        const pid_t pid = changed.si_pid;
        const bool is_zombie =
            changed.si_code == CLD_EXITED || changed.si_code == CLD_KILLED || changed.si_code == CLD_DUMPED;
        if (is_zombie && pid != sampler_) report_zombie(pid);
        int status = 0;
        rusage usage{};
        if (::wait4(pid, &status, WNOHANG | WUNTRACED | WCONTINUED, &usage) != pid) continue;
        if (pid == command_) is_command_stopped_ = WIFSTOPPED(status);
        if (!WIFEXITED(status) && !WIFSIGNALED(status)) continue;
        if (pid == sampler_) {
            fault_ = std::string("recording stopped early: the sampler ") +
                     (WIFSIGNALED(status) ? "got signal " + std::to_string(WTERMSIG(status)) : "failed");
            sampler_ = -1;
            continue;
        }
        outcome_.cpu_ns += ns_of(usage.ru_utime) + ns_of(usage.ru_stime);
        outcome_.system_ns += ns_of(usage.ru_stime);
        outcome_.high_kib = std::max<Count>(outcome_.high_kib, usage.ru_maxrss);
        if (pid != command_) continue;
        outcome_.has_ended = true;
        outcome_.wait_status = status;
    }
}

void Supervisor::pass_on(const siginfo_t& received) {
    const int signal = received.si_signo;
    const bool is_from_process = received.si_code <= 0;
    if (is_from_process && received.si_pid == ::getpid())
        return;  // Such as SIGPIPE, once the sampler has gone.
    const bool is_stop = signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
    if (is_stop) {
        stop_signal_ = signal;
        stop_asked_ms_ = monotonic_ms();
    }
    if (signal != SIGWINCH) {
        const Notice notice{.signal = signal};
        ::send(channels_.notices.get(), &notice, sizeof notice, MSG_NOSIGNAL | MSG_DONTWAIT);
    }
    const bool is_from_terminal =
        !is_from_process && (signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP);
    const bool reached_others = ask_witness(channels_.witness.get(), signal).value_or(is_from_terminal);
    // SIGCONT cancels a stop, and with it the sampler's evidence.
    if (is_stop && is_pending(SIGCONT)) {
        stop_signal_ = 0;
        return;
    }
    if (reached_others && signal < SIGRTMIN) {
        // A second one that came meanwhile is one with the first in the sampler, and would seem to be ours
        // alone.
        const sigset_t same = set_of(signal);
        const timespec at_once{};
        ::sigtimedwait(&same, nullptr, &at_once);
    }
    // A command that makes itself a group's leader, as timeout does, leaves a group that it would have led.
    // Slurm, which signals as root, reaches it there too.
    const bool is_from_slurm = is_from_process && received.si_uid == 0 && !variable("SLURM_JOB_ID").empty();
    const bool has_left_group =
        ::getpgid(command_) == command_ && ::getpgrp() == ::getpid() && !is_from_slurm;
    if (reached_others) {
        if (has_left_group) ::kill(-command_, signal);
    } else if (is_from_process && received.si_pid == command_) {
        ::kill(::getppid(), signal);  // It meant its parent.
    } else if (received.si_code == SI_QUEUE) {
        ::sigqueue(command_, signal, received.si_value);
    } else {
        ::kill(command_, signal);
    }
}

void Supervisor::finish() {
    if (sampler_ > 0) {
        const int socket = channels_.notices.get();
        const timeval patience{.tv_sec = finish_timeout_ms / 1000};
        ::setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
        ssize_t size = ::send(socket, &outcome_, sizeof outcome_, MSG_NOSIGNAL);
        for (std::array<char, 8192> line; size > 0;) {
            size =
                wait_readable(socket, finish_timeout_ms) ? ::recv(socket, line.data(), line.size(), 0) : -1;
            if (size > 0) print_message({line.data(), static_cast<std::size_t>(size)});
        }
        int status = 0;
        if (size < 0) ::kill(sampler_, SIGKILL);
        if (size < 0 || ::waitpid(sampler_, &status, 0) < 0 || status != 0)
            fault_ = "the recording has no end: the sampler failed, or the file system did not answer";
    }
    if (!fault_.empty()) print_message(fault_);
}

void Supervisor::run() {
    start();
    // The other end of a pipe or PMI socket must see it close when the command closes it.
    close_descriptors_except(
        {STDERR_FILENO, channels_.notices.get(), channels_.reaped.get(), channels_.witness.get()});
    sigset_t all;
    ::sigfillset(&all);
    while (!outcome_.has_ended) {
        siginfo_t received{};
        if (::sigwaitinfo(&all, &received) < 0) continue;
        if (received.si_signo != SIGCHLD) pass_on(received);
        reap();
        // The shell must see its job stop. A command stopped by its own pid will be continued by it, without
        // us.
        if (is_command_stopped_ && stop_signal_ != 0 &&
            monotonic_ms() < stop_asked_ms_ + stop_follows_within_ms)
            suffer(std::exchange(stop_signal_, 0));
    }
    finish();
    if (WIFEXITED(outcome_.wait_status)) ::_exit(WEXITSTATUS(outcome_.wait_status));
    ::prctl(PR_SET_DUMPABLE, 0);  // Our core would replace the command's.
    suffer(WTERMSIG(outcome_.wait_status));
    ::_exit(128 + WTERMSIG(outcome_.wait_status));
}

}  // namespace

void supervise(const Options& options) {
    Supervisor(options).run();
}

}  // namespace sextant::recorder
