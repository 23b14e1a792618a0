#include <fmt/format.h>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/failure.hpp"

// The job's state is TIMEOUT, or a signal such as SIGUSR2 ended it within 90 s of its time limit. A missed
// --deadline is reported here too, but brings no advice of more time.
namespace sextant::analysis::rules::timeout {
namespace {

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const auto& run = report.run();
    if (run.state == accounting::State::deadline) {
        return {{.severity = Severity::critical,
                 .message = run.started
                                ? fmt::format("The job was stopped at its deadline{}.", after_elapsed(run))
                                : "The job could not start in time for its deadline.",
                 .remedy = std::string(reworded(
                     report.run(), "missed_deadline",
                     "Give a later deadline, or a shorter time limit, which is easier to fit in."))}};
    }
    if (!report.need.time.timed_out) return {};
    Finding finding{
        .severity = Severity::critical,
        .message = fmt::format("The job was stopped {} its time limit{}.",
                               run.state == accounting::State::timeout ? "at" : "by a signal just before",
                               after_elapsed(run)),
        .remedy =
            report.has_hung()
                ? remedy_after_hang
                : "Ask for more time, or write checkpoints. If it should have been done, look for a hang.",
        .amount = run.limit_s.get(),
        .amount_unit = "s"};
    if (!report.has_hung() && add_progress(finding, report))
        finding.remedy = "Ask for more time, or split the input among several jobs.";
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "timeout",
    .title = "Out of time",
    .needs = {.record = true},
    .reads = {"hang"},
    .about = Resource::time,
    .find = find,
};

}  // namespace sextant::analysis::rules::timeout
