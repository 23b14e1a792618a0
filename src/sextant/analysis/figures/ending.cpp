#include "sextant/analysis/figures/ending.hpp"

#include <algorithm>
#include <csignal>

#include "sextant/model/measured.hpp"
#include "sextant/model/scheduler.hpp"

namespace sextant::analysis {

using accounting::State;

bool timed_out(const accounting::Run& run) {
    if (run.state != State::failed) return run.state == State::timeout;
    // Nextflow asks for the signal 30 s before the limit, and Slurm may send it up to 60 s earlier still.
    constexpr double max_warning_s = 90;
    const double limit_s = run.limit_s.value_or(0);
    if (limit_s <= 0 || run.time_needed_s().value_or(0) < limit_s - max_warning_s) return false;
    // Some releases record the signal that ended a script as its exit status.
    const int signal = ending_signal(run) != 0 ? ending_signal(run) : run.exit_code.value_or(0);
    return signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGTERM || signal == SIGXCPU;
}

bool ran_into_timeout_command(const accounting::Run& run, const accounting::Measured* measured) {
    return run.exit_code.value_or(0) == timeout_command_status ||
           (measured != nullptr && measured->failure &&
            measured->failure->exit_code == timeout_command_status);
}

bool ran_to_end(const accounting::Run& run) {
    if ((run.state != State::completed && run.state != State::unknown) || run.step_out_of_memory)
        return false;
    // A cancelled step is no sign: Slurm cancels what a script leaves in the background.
    return std::ranges::none_of(run.steps(), [](const accounting::Step& step) {
        return step.state == State::failed || step.state == State::timeout || step.state == State::node_fail;
    });
}

namespace {

bool measured_only_launcher(const accounting::Run& run) {
    constexpr double shortest_s = 60;
    constexpr double idle_cores = 0.01;  // It may pass on much output.
    constexpr double launcher_bytes = 200.0 * 1024 * 1024;
    const double elapsed_s = run.elapsed_s.value_or(0);
    return elapsed_s >= shortest_s && run.cpu_s && run.cpu_s.value_or(0) < idle_cores * elapsed_s &&
           run.mem_peak_bytes.value_or(0) < launcher_bytes;
}

}  // namespace

bool may_lack_other_nodes(const accounting::Run& run) {
    if (scheduler_of(run).books.has_steps || run.only_recorded) return false;
    const double cpus = run.cpus.value_or(1);
    const double cpu_s = run.cpu_s.value_or(0);
    const double all_cpus_s = cpus * run.elapsed_s.value_or(0);
    // It may have had any number of nodes, and only nearly all the CPU time shows that none was missed.
    if (!run.nodes) return cpus > 1 && cpu_s < 0.9 * all_cpus_s;
    return *run.nodes > 1 && cpu_s <= 1.05 * all_cpus_s / *run.nodes;
}

bool may_lack_work(const accounting::Run& run) {
    return run.engine != accounting::Engine::none ? measured_only_launcher(run) : may_lack_other_nodes(run);
}

}  // namespace sextant::analysis
