#include <fmt/format.h>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/units.hpp"

// Critical if the job can never start, and a warning if someone must act first. report/waiting.cpp has the
// reasons.
namespace sextant::analysis::rules::pending {
namespace {

using accounting::Wait;

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const auto& run = report.run();
    if (run.state != accounting::State::pending) return {};
    const Wait wait = explain_wait(run);
    const auto submission = run.submission();
    Finding finding{.severity = wait.outlook == Wait::Outlook::never  ? Severity::critical
                                : wait.outlook == Wait::Outlook::held ? Severity::warning
                                                                      : Severity::note,
                    .message = wait.outlook == Wait::Outlook::never
                                   ? "It can never start as it is: " + wait.clause
                                   : "It has not started: " + wait.clause,
                    .remedy = wait.remedy};
    if (wait.is_known) finding.message += fmt::format(" ({})", wait.reason);
    finding.message += '.';

    const auto now = report.job_context.now;
    if (!now || wait.outlook != Wait::Outlook::in_time) return {finding};
    if (submission.expected_start && *submission.expected_start > *now) {
        const auto ahead_s = static_cast<double>(*submission.expected_start - *now);
        finding.message +=
            fmt::format(" {} expects to start it in {}.", scheduler_of(run).title, format_duration(ahead_s));
        finding.amount = ahead_s;
        finding.amount_unit = "s";
    } else {
        finding.message += fmt::format(" {} gives no expected start.", scheduler_of(run).title);
    }
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "pending",
    .title = "Pending",
    .needs = {.record = true},
    .find = find,
};

}  // namespace sextant::analysis::rules::pending
