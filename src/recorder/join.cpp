#include "recorder/join.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>
#include <cstdio>

#include "recorder/sampler.hpp"

namespace sextant::recorder {
namespace {

/// Empty if there is none.
std::string obstacle_to_joining(pid_t pid) {
    const std::string status = read_text(proc_path(pid, "status"));
    const std::string process = "process " + std::to_string(pid);
    const MaybeCount owner = labelled_number(status, "Uid:");
    if (!owner) return "there is no " + process + " on this node";
    if (const Count group = labelled_number(status, "Tgid:").value_or(pid); group != static_cast<Count>(pid))
        return std::to_string(pid) + " is a thread; give its process, " + std::to_string(group);
    if (*owner != ::getuid())
        return process + " belongs to another user (uid " + std::to_string(*owner) + "), who can record it";
    if (const Stat stat = read_stat(pid).value_or(Stat{}); stat.virtual_kib == 0 && stat.threads <= 1)
        return process + " has ended";
    if (is_being_recorded(pid)) return process + " is already being recorded";
    if (!Descriptor(::open(proc_path(pid, "environ").c_str(), O_RDONLY | O_CLOEXEC)))
        return process + " cannot be read: it is set-uid, or has forbidden that";
    return {};
}

}  // namespace

Descriptor catch_stop_signals() {
    sigset_t signals;
    ::sigemptyset(&signals);
    ::sigaddset(&signals, SIGINT);
    ::sigaddset(&signals, SIGTERM);
    struct sigaction hangup{};
    if (::sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)  // As under nohup.
        ::sigaddset(&signals, SIGHUP);
    Descriptor caught(::signalfd(-1, &signals, SFD_CLOEXEC));
    for (const int harmless : {SIGPIPE, SIGXFSZ}) ::sigaddset(&signals, harmless);
    ::sigprocmask(SIG_BLOCK, &signals, nullptr);
    return caught;
}

Joined record_running(const Options& options, pid_t pid, const Descriptor& stop) {
    raise_descriptor_limit();
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    take_job_variables_of(pid);
    Sampler sampler(options, {.command = pid, .was_running = true}, find_identity(options, pid),
                    read_stat(pid).value_or(Stat{}).name);
    const bool has_ended = sampler.follow_task(stop, options.duration_ms);
    return {sampler.folder(), sampler.messages(!options.visits_node), sampler.is_written(), has_ended};
}

int join_process(const Options& options) {
    fill_standard_descriptors();
    const Descriptor stop = catch_stop_signals();
    const pid_t pid = options.pid;
    if (const std::string obstacle = obstacle_to_joining(pid); !obstacle.empty()) {
        print_message(obstacle);
        return 1;
    }
    const Descriptor claim = claim_recording_of(pid);
    const std::string process = "process " + std::to_string(pid);
    print_message("recording " + process + " (" + read_stat(pid).value_or(Stat{}).name + ") " +
                  until_when(options));
    const Joined joined = record_running(options, pid, stop);
    for (const std::string& message : joined.messages) {
        if (message.starts_with(verbatim_mark))
            std::fputs(message.c_str(), stderr);
        else
            print_message(message);
    }
    if (!joined.is_written) return 1;
    print_message(process + (joined.has_ended ? " has ended" : " runs on") +
                  "; for the report, run: sextant job " + joined.folder);
    return 0;
}

}  // namespace sextant::recorder
