#include "recorder/supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

#include "recorder/adopter.hpp"
#include "recorder/job_limits.hpp"
#include "recorder/memory_door.hpp"
#include "recorder/parent.hpp"
#include "recorder/probes/pipeline/pipeline.hpp"
#include "recorder/sampler.hpp"
#include "recorder/witness.hpp"

namespace sextant::recorder {
namespace {

class StandIn {
public:
    explicit StandIn(const Options& options) : options_(options), command_{options.command} {}
    [[noreturn]] void run();

private:
    [[noreturn]] void run_unrecorded(const std::string& reason);
    [[noreturn]] void become_sampler(pid_t stand_in, Channels& channels, Descriptor& gate);
    Descriptor start();
    std::optional<int> follow_command(Witness& witness);
    void take_line();
    void let_go_of_orphans();
    void reap_orphans() const;
    void let_go_of_stderr();
    void finish_recording();

    const Options& options_;
    Command command_;
    pid_t sampler_ = -1, adopter_ = -1, parent_ = -1;
    Descriptor lines_, door_, to_adopter_;
    bool has_released_stderr_ = false;
    std::vector<std::string> said_;
};

void StandIn::run_unrecorded(const std::string& reason) {
    if (sampler_ > 0) {
        ::kill(sampler_, SIGKILL);
        ::waitpid(sampler_, nullptr, 0);
    }
    print_message("running the command unrecorded: " + reason);
    record_refusal(options_, reason);
    for (const int from_writing : {SIGPIPE, SIGXFSZ}) discard_signal(from_writing);
    command_.become();
}

void StandIn::become_sampler(pid_t stand_in, Channels& channels, Descriptor& gate) {
    ::prctl(PR_SET_NAME, sampler_name.data());
    const std::vector<PipeEnd> pipes = inherited_pipes();
    close_descriptors_except({channels.notices.get(), channels.reaped.get(), channels.lines.get(),
                              channels.door.get(), gate.get()});
    fill_standard_descriptors();
    raise_descriptor_limit();
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    Identity identity = find_identity(options_, stand_in);
    send_message(channels.notices,
                 Standing{identity.is_mpi_rank, identity.job && identity.job->tracks_by_group});
    if (const std::optional<Launch> launch = receive_message<Launch>(channels.notices)) {
        Sampler sampler(options_, *launch, std::move(identity), std::string(base_name(options_.command[0])),
                        pipes, std::move(channels.door));
        gate = {};
        sampler.follow_parent(channels);
    }
    ::_exit(0);
}

// Returns the socket to the parent.
Descriptor StandIn::start() {
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_BLOCK, &all, &command_.mask);
    const struct sigaction by_default{};
    ::sigaction(SIGCHLD, &by_default, &command_.child_action);
    // All that is opened here closes on exec, so the command has exactly the descriptors that we were given.
    fill_standard_descriptors();
    if (is_short_of_processes()) run_unrecorded("the limit on processes (ulimit -u) leaves too few to spare");

    Launch launch{.stand_in = ::getpid()};
    Descriptor to_parent;
    ParentChannels parents;
    AdopterChannels adopters;
    Channels samplers{.is_terminal = ::isatty(STDERR_FILENO) != 0};
    if (connect_sockets(to_parent, parents.stand_in) && connect_sockets(parents.notices, samplers.notices) &&
        connect_sockets(lines_, samplers.lines) && connect_sockets(door_, samplers.door) &&
        connect_sockets(to_adopter_, adopters.stand_in) && connect_sockets(parents.adopter, adopters.relay) &&
        connect_pipe(samplers.reaped, parents.reaped, O_NONBLOCK) &&
        connect_pipe(parents.gate_out, parents.gate_in))
        sampler_ = ::fork();
    if (sampler_ == 0) become_sampler(launch.stand_in, samplers, parents.gate_in);
    if (sampler_ > 0) adopter_ = ::fork();
    if (adopter_ == 0) {
        launch.sampler = sampler_;
        JobGroup group(launch.stand_in, parents.notices);
        become_adopter(launch, group, adopters, parents.reaped);
        become_parent(command_, launch, group, parents);
    }
    const int error = errno;
    parents = {};
    adopters = {};
    samplers = {};
    // The parent's first word comes once the command has been forked.
    if (const std::optional<Word> started = adopter_ > 0 ? receive_message<Word>(to_parent) : std::nullopt) {
        parent_ = started->number;
        return to_parent;
    }
    to_adopter_ = {};
    int status = 0;
    if (adopter_ > 0) ::waitpid(adopter_, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL) ::raise(SIGKILL);
    to_parent = {};
    lines_ = {};
    door_ = {};
    run_unrecorded(std::strerror(adopter_ > 0 ? EAGAIN : error));
}

void StandIn::take_line() {
    std::array<char, 8192> buffer;
    const ssize_t size = ::recv(lines_.get(), buffer.data(), buffer.size(), 0);
    if (size <= 0) {
        lines_ = {};
        return;
    }
    const std::string_view line(buffer.data(), size);
    if (line == release_stderr)
        let_go_of_stderr();
    else if (line == release_orphans)
        let_go_of_orphans();
    else
        said_.emplace_back(line);
}

void StandIn::let_go_of_orphans() {
    if (!to_adopter_) return;
    ::kill(adopter_, SIGCONT);
    dismiss_adopter(to_adopter_);
    ::waitpid(adopter_, nullptr, 0);
}

// They come here if this is a container's first process, or at the moment of the adopter's dismissal.
void StandIn::reap_orphans() const {
    for (const pid_t child : to_adopter_ ? std::vector<pid_t>() : children_of(::getpid())) {
        if (child != sampler_ && child != parent_) ::waitpid(child, nullptr, WNOHANG);
    }
}

void StandIn::let_go_of_stderr() {
    // This is no writer, so the reader gets its end of file. A pipe can be opened again through it.
    const Descriptor handle(::open("/proc/self/fd/2", O_PATH | O_CLOEXEC));
    has_released_stderr_ = handle && ::dup2(handle.get(), STDERR_FILENO) >= 0;
}

// Returns the command's wait status, or nothing if the parent was killed.
std::optional<int> StandIn::follow_command(Witness& witness) {
    while (witness.is_connected()) {
        const std::optional<Word> word = witness.serve({lines_.get(), door_.get()});
        if (!word) {
            if (wait_readable(lines_.get(), 0)) take_line();
            if (wait_readable(door_.get(), 0) && !answer_door(door_)) door_ = {};
            continue;
        }
        if (word->kind == Word::Kind::ended) return word->number;
        if (!is_pending(::getpid(), SIGCONT)) suffer(word->number);
        witness.answer(Word::Kind::resumed);
    }
    return std::nullopt;
}

void StandIn::finish_recording() {
    door_ = {};
    ::kill(sampler_, SIGCONT);
    while (lines_ && wait_readable(lines_.get(), sampler_timeout_ms)) take_line();
    int status = 0;
    if (lines_) {
        ::kill(sampler_, SIGKILL);
        said_.emplace_back("the recording has no end: the file system did not answer");
    } else if (::waitpid(sampler_, &status, 0) == sampler_ && status != 0) {
        said_.push_back(std::string("recording stopped early: the sampler ") +
                        (WIFSIGNALED(status) ? "got signal " + std::to_string(WTERMSIG(status)) : "failed"));
    }
    if (has_released_stderr_ && !said_.empty()) {
        const Descriptor again(::open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_CLOEXEC));
        if (again) ::dup2(again.get(), STDERR_FILENO);
    }
    for (const std::string& line : said_) {
        if (line.starts_with(verbatim_mark))
            std::fputs(line.c_str(), stderr);
        else
            print_message(line);
    }
}

void StandIn::run() {
    Descriptor to_parent = start();
    // The other end of a pipe or PMI socket must see it close when the command closes it.
    close_descriptors_except({STDERR_FILENO, to_parent.get(), lines_.get(), door_.get(), to_adopter_.get()});
    Witness witness(std::move(to_parent), [this] { reap_orphans(); });
    // Without its parent, the command is killed.
    const int status = follow_command(witness).value_or(SIGKILL);
    finish_recording();
    let_go_of_orphans();
    witness.hang_up();
    // This hands the command's use of resources on to the launcher.
    ::waitpid(parent_, nullptr, 0);
    if (WIFEXITED(status)) ::_exit(WEXITSTATUS(status));
    ::prctl(PR_SET_DUMPABLE, 0);  // Our core would replace the command's.
    suffer(WTERMSIG(status));
    ::_exit(128 + WTERMSIG(status));
}

}  // namespace

void supervise(const Options& options) {
    StandIn(options).run();
}

}  // namespace sextant::recorder
