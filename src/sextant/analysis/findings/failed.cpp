#include <fmt/format.h>

#include <csignal>
#include "sextant/analysis/figures/ending.hpp"
#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"

namespace sextant::analysis::rules::failed {
namespace {

using accounting::State;

/// The batch step only passes on the failure of a step that it launched. Null if none failed.
const accounting::Step* failed_step(const accounting::Run& run) {
    const accounting::Step* found = nullptr;
    for (const auto& step : run.steps()) {
        if (step.state == State::failed && (found == nullptr || found->id.kind != StepId::Kind::numbered))
            found = &step;
    }
    return found;
}

std::string remedy_for(const accounting::Record& record) {
    constexpr int not_found = 127;
    const char* cause = "";
    // Some releases record the signal that ended a script as its exit status.
    const int signal = ending_signal(record) != 0 ? ending_signal(record) : record.exit_code.value_or(0);
    if (signal == SIGSEGV) cause = "That usually means a segmentation fault. ";
    if (signal == SIGKILL) cause = "That can be a kill for lack of memory, between two samples. ";
    if (record.exit_code.value_or(0) == not_found) cause = "That is the shell's \"command not found\". ";
    return std::string(cause) + "The job's output file should say why.";
}

std::string how_it_exited(const accounting::Record& record) {
    if (record.signal.value_or(0) != 0) return fmt::format("was killed by signal {}", *record.signal);
    return record.exit_code.value_or(0) != 0 ? fmt::format("exited with status {}", *record.exit_code)
                                             : "failed";
}

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const auto& run = report.run();
    const auto* step = failed_step(run);
    if (run.state != State::failed && (run.state != State::completed || step == nullptr)) return {};
    Finding finding{
        .severity = Severity::critical,
        .message = fmt::format("The job {}{}.", how_it_exited(run), after_elapsed(run)),
        .remedy = remedy_for(step != nullptr ? static_cast<const accounting::Record&>(*step) : run)};
    if (step == nullptr) return {finding};
    finding.step = step->id.name();
    finding.message = fmt::format("Step {} {}.", step->id.name(), how_it_exited(*step));
    if (run.state == State::completed) {
        finding.severity = Severity::warning;
        finding.message += " The script went on, so Slurm calls the job completed.";
    }
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "failed",
    .title = "Failed",
    .needs = {.record = true},
    .yields_to = {"out_of_memory", "timeout"},
    .find = find,
};

}  // namespace sextant::analysis::rules::failed
