#include "recorder/steps.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "journal/places.hpp"
#include "recorder/sampler.hpp"

namespace sextant::recorder {
namespace {

constexpr Count hook_timeout_ms = 5000;

std::string export_line(std::string_view name, std::string_view value) {
    std::string line = std::string("export ").append(name) + "='";
    for (const char character : value) line += character == '\'' ? "'\\''" : std::string(1, character);
    return line + "';\n";
}

bool is_prolog() {
    return variable("SLURM_SCRIPT_CONTEXT") == "prolog_task";
}

void record_task(pid_t task, Descriptor gate) {
    const Descriptor unfinished = claim_name(name_of_task());
    // The site's recorder has this if it takes the task's stacks.
    const Descriptor claim = claim_recording_of(task);
    gate = {};
    // Perf may not watch the task before it has become the user's program. `srun sextant record` records
    // itself.
    if (const std::string program = wait_for_program(task); program != recorder_name) {
        const Options options{.folder = std::string(variable("SEXTANT_RECORD_OUTPUT")),
                              .interval_ms = leading_number(variable("SEXTANT_RECORD_INTERVAL_MS")),
                              .takes_stacks = static_cast<bool>(claim)};
        Sampler(options, {.command = task}, find_identity(options, task), program).follow_task();
    }
}

[[noreturn]] void leave_prolog(pid_t task, Descriptor gate, const TaskWork& work) {
    // Slurm reads the prolog's output to its end, then kills its process group.
    ::setsid();
    ::prctl(PR_SET_NAME, sampler_name.data());
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_BLOCK, &all, nullptr);
    close_descriptors_except({gate.get()});
    fill_standard_descriptors();
    raise_descriptor_limit();
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    work(task, std::move(gate));
    ::_exit(0);
}

}  // namespace

std::string name_of_task() {
    std::string name = "task";
    for (const char* part : {"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_PROCID"})
        (name += ' ') += variable(part);
    return name;
}

std::string wait_for_program(pid_t task) {
    for (Count waited_ms = 0;; waited_ms += 1 + waited_ms / 8) {
        const std::optional<Stat> stat = read_stat(task);
        if (!stat) return {};
        const bool may_become_recorder = stat->name == "sextant" && waited_ms < 2000;
        if (!stat->is_fork && stat->name != "slurmstepd" && !may_become_recorder) return stat->name;
        wait_readable(-1, 1 + waited_ms / 8);
    }
}

void start_beside_task(Count timeout_ms, const TaskWork& work) {
    const MaybeCount task = leading_number(variable("SLURM_TASK_PID"));
    fill_standard_descriptors();
    Descriptor gate_out, gate_in;
    if (!task || !connect_pipe(gate_out, gate_in)) return;
    if (::fork() == 0) leave_prolog(static_cast<pid_t>(*task), std::move(gate_in), work);
    gate_in = {};
    wait_readable(gate_out.get(), timeout_ms);
}

void print_step_settings(const Options& options) {
    const std::string self = read_link("/proc/self/exe");
    const std::string folder = absolute_folder(options);
    // The prolog has nowhere to say so.
    if (const std::string place = folder.empty() ? journal::default_root() : folder; !make_folder(place))
        print_message("steps will not be recorded: cannot write in " + place + ": " + std::strerror(errno));

    std::string text;
    for (const std::string hook : {"PROLOG", "EPILOG"}) {
        const std::string name = "SLURM_TASK_" + hook;
        const std::string_view earlier = variable(name.c_str());
        if (!earlier.empty() && base_name(earlier) != recorder_name)
            text += export_line("SEXTANT_RECORD_" + hook, earlier);
        text += export_line(name, self);
    }
    text += export_line("SEXTANT_RECORD_OUTPUT", folder);
    text += export_line("SEXTANT_RECORD_INTERVAL_MS",
                        options.interval_ms ? std::to_string(*options.interval_ms) : "");
    std::fputs(text.c_str(), stdout);
}

bool is_task_hook() {
    return is_prolog() || variable("SLURM_SCRIPT_CONTEXT") == "epilog_task";
}

int run_task_hook() {
    if (is_prolog()) {
        start_beside_task(hook_timeout_ms, record_task);
    } else {
        // Slurm kills what is left of a step once its epilogs have ended.
        wait_for_release(name_of_task(), hook_timeout_ms);
    }
    const std::string earlier(variable(is_prolog() ? "SEXTANT_RECORD_PROLOG" : "SEXTANT_RECORD_EPILOG"));
    if (earlier.empty()) return 0;
    ::execl(earlier.c_str(), earlier.c_str(), nullptr);
    print_message("cannot run " + earlier + ": " + std::strerror(errno));
    return 127;
}

}  // namespace sextant::recorder
