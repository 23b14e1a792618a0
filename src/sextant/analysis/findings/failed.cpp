#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"

namespace sextant::analysis::rules::failed {
namespace {

using accounting::State;

std::string how_it_exited(const accounting::Record& record) {
    if (record.signal.value_or(0) != 0) return fmt::format("was killed by signal {}", *record.signal);
    return record.exit_code.value_or(0) != 0 ? fmt::format("exited with status {}", *record.exit_code)
                                             : "failed";
}

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const auto& run = report.run();
    const auto* step = first_step_in(run, State::failed);
    if (run.state != State::failed && (run.state != State::completed || step == nullptr)) return {};
    Finding finding{.severity = Severity::critical,
                    .message = fmt::format("The job {}{}.", how_it_exited(run), after_elapsed(run)),
                    .remedy = "The job's output file should say why."};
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
    .yields_to = {"out_of_memory"},
    .find = find,
};

}  // namespace sextant::analysis::rules::failed
