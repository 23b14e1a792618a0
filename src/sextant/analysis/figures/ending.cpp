#include "sextant/analysis/figures/ending.hpp"

#include <algorithm>
#include <csignal>

namespace sextant::analysis {

using accounting::State;

int ending_signal(const accounting::Record& record) {
    constexpr int shell_offset = 128;
    constexpr int last_signal = 31;
    if (record.signal.value_or(0) != 0) return *record.signal;
    const int status = record.exit_code.value_or(0);
    return status > shell_offset && status <= shell_offset + last_signal ? status - shell_offset : 0;
}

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

bool ran_to_end(const accounting::Run& run) {
    if ((run.state != State::completed && run.state != State::unknown) || run.step_out_of_memory)
        return false;
    // A cancelled step is no sign: Slurm cancels what a script leaves in the background.
    return std::ranges::none_of(run.steps(), [](const accounting::Step& step) {
        return step.state == State::failed || step.state == State::timeout || step.state == State::node_fail;
    });
}

}  // namespace sextant::analysis
