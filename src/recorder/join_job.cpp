#include "recorder/join_job.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <stdexcept>

#include "recorder/join.hpp"

namespace sextant::recorder {
namespace {

/// Slurm's clients take options from variables, and a shell inside another job has that job's.
std::vector<char*> environment_for_clients() {
    std::vector<char*> kept;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const auto begins = [text = std::string_view(*entry)](const char* start) {
            return text.starts_with(start);
        };
        if (std::ranges::any_of(std::array{"SLURM_CONF", "SLURM_JWT=", "SLURM_CLUSTERS="}, begins) ||
            std::ranges::none_of(std::array{"SLURM", "SRUN_", "SQUEUE_"}, begins))
            kept.push_back(*entry);
    }
    kept.push_back(nullptr);
    return kept;
}

/// When the job ends, Slurm cancels our step, in words that read as if we had cancelled the job's.
bool is_noise(std::string_view line) {
    return line.find(" CANCELLED AT ") != std::string_view::npos || line.ends_with("support for cpu binding");
}

/// One of Slurm's clients. It has a process group of its own, so that Ctrl-C reaches only us.
class SlurmClient {
public:
    SlurmClient(std::vector<std::string> words, const Descriptor& stop) : stop_(stop) {
        Descriptor its_input, its_output;
        int error = connect_pipe(its_input, input_) && connect_pipe(output_, its_output) ? 0 : errno;

        std::vector<char*> arguments(words.size() + 1);
        std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
        posix_spawn_file_actions_t streams;
        ::posix_spawn_file_actions_init(&streams);
        ::posix_spawn_file_actions_adddup2(&streams, its_input.get(), STDIN_FILENO);
        ::posix_spawn_file_actions_adddup2(&streams, its_output.get(), STDOUT_FILENO);
        ::posix_spawn_file_actions_adddup2(&streams, its_output.get(), STDERR_FILENO);
        posix_spawnattr_t attributes;
        ::posix_spawnattr_init(&attributes);
        sigset_t none;
        ::sigemptyset(&none);
        ::posix_spawnattr_setsigmask(&attributes, &none);
        ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
        if (error == 0)
            error = ::posix_spawnp(&pid_, arguments[0], &streams, &attributes, arguments.data(),
                                   environment_for_clients().data());
        ::posix_spawnattr_destroy(&attributes);
        ::posix_spawn_file_actions_destroy(&streams);
        if (error != 0)
            throw std::runtime_error("cannot run Slurm's " + words[0] + ": " + std::strerror(error));
    }

    /// Offers each line that it prints to `take`, shows the user those not taken, and returns whether it
    /// succeeded. A signal to stop closes its input. Before any line is taken, or a second time, it ends it.
    bool run(const std::function<bool(std::string_view)>& take) {
        std::string pending;
        bool has_answered = false;
        for (;;) {
            std::array<pollfd, 2> ready{
                {{.fd = output_.get(), .events = POLLIN}, {.fd = stop_.get(), .events = POLLIN}}};
            ::poll(ready.data(), ready.size(), -1);
            if (signalfd_siginfo caught{};
                ready[1].revents != 0 && ::read(stop_.get(), &caught, sizeof caught) > 0) {
                if (!has_answered || !input_) ::kill(pid_, SIGTERM);
                input_ = {};
            }
            if (ready[0].revents == 0) continue;
            std::array<char, 4096> block{};
            const ssize_t size = ::read(output_.get(), block.data(), block.size());
            if (size <= 0) break;
            pending.append(block.data(), static_cast<std::size_t>(size));
            for (std::size_t end = 0; (end = pending.find('\n')) != std::string::npos;
                 pending.erase(0, end + 1)) {
                const std::string line = pending.substr(0, end);
                if (take(line))
                    has_answered = true;
                else if (!is_noise(line))
                    std::fprintf(stderr, "%s\n", line.c_str());
            }
        }
        int status = 0;
        ::waitpid(pid_, &status, 0);
        return status == 0;
    }

    /// As a signal to stop does.
    void close_input() { input_ = {}; }

private:
    const Descriptor& stop_;
    pid_t pid_ = 0;
    Descriptor input_, output_;
};

struct RunningJob {
    std::string raw_id;
    Count nodes = 0;
};

RunningJob find_running_job(const std::string& id, const Descriptor& stop) {
    std::vector<std::string> rows;
    const bool has_answered =
        SlurmClient({"squeue", "--noheader", "--states=all", "--jobs=" + id, "--format=%A %i %T %D %U %u"},
                    stop)
            .run([&](std::string_view row) {
                if (!leading_number(row)) return false;
                rows.emplace_back(row);
                return true;
            });
    const std::string job = "job " + id;
    if (!has_answered || rows.empty())
        throw std::runtime_error("squeue does not show " + job + ", so it cannot be joined");
    std::string_view row = rows.front();
    const std::string raw_id(take_word(row));
    const std::string shown_id(take_word(row));
    if (rows.size() > 1) throw std::runtime_error(job + " has several parts; name one, such as " + shown_id);
    const std::string state(take_word(row));
    const Count nodes = leading_number(take_word(row)).value_or(1);
    if (leading_number(take_word(row)) != ::getuid())
        throw std::runtime_error(job + " belongs to " + std::string(take_word(row)) + ", who can record it");
    if (state != "RUNNING") throw std::runtime_error(job + " is not running: it is " + state);
    return {raw_id, nodes};
}

std::vector<std::string> srun_for(const RunningJob& job, const Options& options) {
    const std::string nodes = std::to_string(job.nodes);
    // With --overlap, the step takes no CPUs, memory or GPUs from the job's own.
    std::vector<std::string> words{"srun",
                                   "--jobid=" + job.raw_id,
                                   "--overlap",
                                   "--whole",
                                   "--mem=0",
                                   "--nodes=" + nodes,
                                   "--ntasks=" + nodes,
                                   "--ntasks-per-node=1",
                                   "--cpu-bind=none",
                                   "--mpi=none",
                                   "--kill-on-bad-exit=0",
                                   "--wait=0",
                                   "--job-name=sextant-record",
                                   "--export=ALL",
                                   "--chdir=/",
                                   "--quiet",
                                   read_link("/proc/self/exe"),
                                   "--this-node"};
    const auto seconds = [](Count ms) { return std::to_string(ms) + "e-3"; };
    if (options.duration_ms) words.push_back("--for=" + seconds(*options.duration_ms));
    if (options.interval_ms) words.push_back("--interval=" + seconds(*options.interval_ms));
    if (!options.folder.empty()) words.push_back("--output=" + absolute_folder(options));
    return words;
}

std::string counted(Count count, const std::string& thing) {
    return std::to_string(count) + ' ' + thing + (count == 1 ? "" : "s");
}

void record_job(const Options& options) {
    const Descriptor stop = catch_stop_signals();
    const RunningJob job = find_running_job(options.job, stop);
    const std::string name = "job " + options.job;
    SlurmClient srun(srun_for(job, options), stop);
    Count nodes = 0, tasks = 0, recorded_by_others = 0;
    bool has_failed = false;
    const auto has_nothing_to_add = [&] {
        return nodes == job.nodes && tasks == 0 && recorded_by_others > 0;
    };
    srun.run([&](std::string_view line) {
        has_failed |= line == visitor_failed;
        if (!line.starts_with(visitor_found)) return line == visitor_failed;
        take_word(line);
        tasks += leading_number(take_word(line)).value_or(0);
        recorded_by_others += leading_number(take_word(line)).value_or(0);
        ++nodes;
        if (has_nothing_to_add()) {
            srun.close_input();
        } else if (nodes == job.nodes) {
            print_message("recording " + name + " (" + counted(tasks, "task") + " on " +
                          counted(nodes, "node") + ") " + until_when(options));
        }
        return true;
    });
    if (nodes == 0) throw std::runtime_error("srun could not start the recorder in " + name);
    if (has_nothing_to_add()) throw std::runtime_error(name + " is already being recorded");
    if (nodes < job.nodes)
        print_message("only " + std::to_string(nodes) + " of its " + counted(job.nodes, "node") +
                      " answered");
    print_message("for the report, run: sextant job " + options.job +
                  (options.folder.empty() ? "" : " " + options.folder));
    if (has_failed) throw std::runtime_error("part of the recording could not be written");
}

}  // namespace

int join_job(const Options& options) {
    fill_standard_descriptors();
    ::signal(SIGCHLD, SIG_DFL);
    try {
        record_job(options);
        return 0;
    } catch (const std::runtime_error& error) {
        print_message(error.what());
        return 1;
    }
}

}  // namespace sextant::recorder
