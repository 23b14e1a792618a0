#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <map>
#include <set>

#include "recorder/identity.hpp"
#include "recorder/join.hpp"
#include "recorder/join_job.hpp"

namespace sextant::recorder {
namespace {

/// A step that starts during the visit is found this much later at most.
constexpr Count search_every_ms = 1000;

void tell_caller(std::string line) {
    line += '\n';
    [[maybe_unused]] const ssize_t written = ::write(STDOUT_FILENO, line.data(), line.size());
}

/// Whether Slurm started it on this node for our job, as a task of another step or as the batch script.
bool is_task_of_job(pid_t pid) {
    const std::string environment = read_text(proc_path(pid, "environ"));
    const auto shares = [&](const char* name) { return variable_in(environment, name) == variable(name); };
    return leading_number(variable_in(environment, "SLURM_TASK_PID")) == static_cast<Count>(pid) &&
           shares("SLURM_JOB_ID") && shares("SLURMD_NODENAME") && !shares("SLURM_STEP_ID");
}

class Visit {
public:
    Visit(const Options& options, const Descriptor& stop) : options_(options), stop_(stop) {
        options_.duration_ms.reset();
    }

    void join_new_tasks() {
        while (true) {
            const pid_t ended = ::waitpid(-1, nullptr, WNOHANG);
            if (ended <= 0) break;
            samplers_.erase(ended);
        }
        std::set<pid_t> judged;
        for (const std::string& name : folder_entries("/proc")) {
            const auto pid = static_cast<pid_t>(leading_number(name).value_or(0));
            if (pid != 0 && (judged_.contains(pid) || judge(pid))) judged.insert(pid);
        }
        judged_ = std::move(judged);
    }

    void leave() {
        for (const pid_t sampler : samplers_) ::kill(sampler, SIGTERM);
        for (const pid_t sampler : samplers_) ::waitpid(sampler, nullptr, 0);
    }

    [[nodiscard]] std::string counts() const {
        return std::to_string(samplers_.size()) + ' ' + std::to_string(recorded_by_others_);
    }

private:
    /// False if it is too early to tell: a task is a fork of slurmstepd at first, and root's.
    bool judge(pid_t pid) {
        const std::optional<Stat> stat = read_stat(pid);
        if (!stat || stat->name == "sextant") return false;
        if (stat->is_fork) return !read_stat(stat->parent).value_or(Stat{}).name.starts_with("slurmstepd");
        struct stat owner{};
        if (::stat(proc_path(pid, "").c_str(), &owner) != 0 || owner.st_uid != ::getuid()) return true;
        if (!is_task_of_job(pid)) return true;
        if (is_being_recorded(pid)) {
            ++recorded_by_others_;
        } else if (const pid_t sampler = start_sampler(pid); sampler > 0) {
            samplers_.insert(sampler);
        } else {
            print_message("cannot start a recorder for process " + std::to_string(pid));
            tell_caller(std::string(visitor_failed));
        }
        return true;
    }

    [[nodiscard]] pid_t start_sampler(pid_t task) const {
        const Descriptor claim = claim_recording_of(task);
        if (const pid_t child = ::fork(); child != 0) return child;
        ::prctl(PR_SET_NAME, sampler_name.data());
        ::prctl(PR_SET_PDEATHSIG, SIGTERM);
        const Joined joined = record_running(options_, task, stop_);
        for (const std::string& message : joined.messages) print_message(message);
        if (!joined.is_written) tell_caller(std::string(visitor_failed));
        ::_exit(0);
    }

    Options options_;
    const Descriptor& stop_;
    std::set<pid_t> judged_;
    std::set<pid_t> samplers_;
    Count recorded_by_others_ = 0;
};

}  // namespace

int visit_node(const Options& options) {
    // What `scancel --signal` sends to the job's steps reaches this one too.
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_BLOCK, &all, nullptr);
    const Descriptor stop = catch_stop_signals();
    Visit visit(options, stop);
    visit.join_new_tasks();
    tell_caller(std::string(visitor_found) + visit.counts());

    const Count began_ms = monotonic_ms();
    std::array<pollfd, 2> endings{
        {{.fd = STDIN_FILENO, .events = POLLIN}, {.fd = stop.get(), .events = POLLIN}}};
    for (;;) {
        const Count left_ms = excess(options.duration_ms.value_or(UINT64_MAX), monotonic_ms() - began_ms);
        const auto pause_ms = static_cast<int>(std::min(left_ms, search_every_ms));
        if (::poll(endings.data(), endings.size(), pause_ms) > 0 || left_ms <= search_every_ms) break;
        visit.join_new_tasks();
    }
    visit.leave();
    return 0;
}

}  // namespace sextant::recorder
