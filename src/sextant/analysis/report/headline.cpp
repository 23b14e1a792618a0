#include "sextant/analysis/report/headline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <utility>

#include "sextant/analysis/findings/cost.hpp"
#include "sextant/analysis/report/failure.hpp"
#include "sextant/analysis/report/recording_hints.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

using Clauses = std::vector<std::string>;

std::string joined_with_and(const Clauses& clauses) {
    if (clauses.size() < 2) return clauses.empty() ? "" : clauses.front();
    return fmt::format("{} and {}", fmt::join(std::span(clauses).first(clauses.size() - 1), ", "),
                       clauses.back());
}

/// ", but ..." with the first finding and its cost. One without a cost is followed by the next, unless that
/// is only a spare request. Empty if there are none.
std::string reservations_of(const JobReport& report) {
    Clauses clauses;
    std::string cost;
    bool only_spare = true;
    for (const Finding& finding : report.findings) {
        std::string clause = finding.clause.empty() ? std::string(finding.rule->clause) : finding.clause;
        if (clause.empty() || std::ranges::count(clauses, clause) > 0) continue;
        const bool is_spare = finding.rule->stake == Stake::spare;
        if (clauses.size() == 2 || !cost.empty() || (is_spare && !only_spare)) break;
        only_spare &= is_spare;
        clauses.push_back(std::move(clause));
        cost = describe_cost(cost_of_kind(report.findings, finding));
    }
    if (clauses.empty()) return {};
    if (clauses.size() == 2 && clauses[0].starts_with("it ") && clauses[1].starts_with("it "))
        clauses[1].erase(0, 3);
    return fmt::format(", but {}{}{}{}", joined_with_and(clauses), cost.empty() ? "" : ", which cost ", cost,
                       report.array && !cost.empty() ? " in one task" : "");
}

/// ". That cost ..." for a job that a failure ended.
std::string cost_of_failure(const JobReport& report) {
    if (report.findings.empty() || report.findings.front().severity != Severity::critical ||
        is_active(report.row.state))
        return {};
    const std::string cost = describe_cost(cost_of_kind(report.findings, report.findings.front()));
    return cost.empty() ? "" : ". That cost " + cost;
}

bool answers(const Request& request, const Rule& rule) {
    if (rule.stake == Stake::spare) return true;
    if (request.of == Request::Of::memory) return rule.about == Resource::memory;
    return rule.about == (request.of == Request::Of::time ? Resource::time : Resource::cpu);
}

std::string pending_outcome(const accounting::Run& run) {
    const accounting::Wait wait = explain_wait(run);
    return fmt::format("is pending{}: {}",
                       wait.outlook == accounting::Wait::Outlook::never ? ", and can never start" : "",
                       wait.clause);
}

std::string job_outcome(const JobReport& report) {
    using accounting::State;
    State state = report.row.state;
    if (state == State::pending) return pending_outcome(report.run());
    if (report.job && !report.run().started)
        return fmt::format("{} before it started",
                           state == State::unknown ? "ended" : outcome_verb(state, false));
    if (was_left_running(report)) return "was still running when the recorder left" + reservations_of(report);
    const bool active = is_active(state);
    if (!active && state != State::deadline && report.finding("timeout") != nullptr) state = State::timeout;
    if (!active && report.finding("out_of_memory") != nullptr) state = State::out_of_memory;

    std::string text(outcome_verb(state, false));
    if (const auto left_s = report.time_left_s()) {
        text += fmt::format(", with {} left", format_duration(*left_s));
    } else if (const auto elapsed_s = report.last_run.elapsed_s) {
        text += active                      ? ", for "
                : state == State::unknown   ? " for "
                : state == State::completed ? " in "
                                            : " after ";
        text += format_duration(*elapsed_s) + (active ? " so far" : "");
    }
    const Finding* hang = report.finding("hang");
    if (hang != nullptr && hang == report.findings.data() && hang->severity == Severity::critical) {
        const double from_s = hang->from_s.value_or(0);
        const bool ran_on = state == State::completed;
        return fmt::format("seems to have hung{}, and {}",
                           from_s >= 1 ? " at " + format_duration(from_s) : "",
                           ran_on ? "a timeout ended that" : text);
    }
    if (state == State::failed) return text + why_it_failed(report);
    if (active && report.finding("out_of_memory") != nullptr) return text + ", but a step ran out of memory";
    if (state == State::completed && report.finding("failed") != nullptr)
        return text + ", but part of it failed" + why_it_failed(report);
    if (active || state == State::completed || state == State::unknown) return text + reservations_of(report);
    if (hang != nullptr && hang->severity != Severity::note) return text + ": it seems to have hung";
    return text + (state == State::out_of_memory && report.finding("memory_growth") != nullptr
                       ? ": its memory kept growing"
                       : "");
}

std::string array_outcome(const JobReport& report, const ArrayReport& array) {
    std::int64_t total = 0;
    Clauses clauses;
    for (const TaskOutcome& outcome : array.outcomes) {
        total += outcome.count;
        clauses.push_back(fmt::format("{} {}", outcome.count > 0 ? format_count(outcome.count) : "some",
                                      outcome_verb(outcome.state, outcome.count != 1)));
    }
    const accounting::State first = array.outcomes.front().state;
    const Finding* pending = report.finding("pending");
    const bool stuck = pending != nullptr && pending->severity == Severity::critical;
    const std::string rest = stuck                    ? ", and can never start"
                             : is_task_failure(first) ? ""
                                                      : reservations_of(report);
    if (clauses.size() > 1)
        return fmt::format(": of {}, {}{}", count_of(total, "task"), joined_with_and(clauses),
                           stuck ? "; those pending can never start" : rest);
    if (total < 2)
        return fmt::format(": its task{} {}{}", total == 1 ? "" : "s", outcome_verb(first, total != 1), rest);
    return fmt::format(": all {} {}{}", count_of(total, "task"), outcome_verb(first, true), rest);
}

}  // namespace

std::string_view outcome_verb(accounting::State state, bool plural) {
    using accounting::State;
    switch (state) {
        case State::pending:
            return plural ? "are pending" : "is pending";
        case State::running:
            return plural ? "are running" : "is running";
        case State::suspended:
            return plural ? "are suspended" : "is suspended";
        case State::completed:
            return "completed";
        case State::cancelled:
            return plural ? "were cancelled" : "was cancelled";
        case State::failed:
            return "failed";
        case State::timeout:
            return "ran out of time";
        case State::node_fail:
        case State::boot_fail:
            return "lost a node";
        case State::preempted:
            return plural ? "were preempted" : "was preempted";
        case State::deadline:
            return "missed the deadline";
        case State::out_of_memory:
            return "ran out of memory";
        case State::requeued:
            return plural ? "were requeued" : "was requeued";
        default:
            return "ran";
    }
}

std::string headline_of(const JobReport& report) {
    constexpr std::size_t name_width = 32;
    std::string subject = report.array ? "Array" : report.parts.empty() ? "Job" : "Heterogeneous job";
    subject = report.id.empty() ? "The job" : fmt::format("{} {}", subject, report.id);
    if (const auto name = report.run().name; !name.empty())
        subject += fmt::format(" ({})", shorten(printable(name.view()), name_width));
    return subject +
           (report.array ? array_outcome(report, *report.array)
                         : " " + job_outcome(report) + cost_of_failure(report)) +
           ".";
}

std::string next_step_of(const JobReport& report) {
    if (report.findings.empty()) return {};
    const Finding& first = report.findings.front();
    const std::string options = words_of(report.advice.requests, [&](const Request& request) {
        return report.advice.is_for_a_script && !request.part && answers(request, *first.rule);
    });
    if (options.empty()) return first.remedy;
    return (first.rule->stake == Stake::spare ? "" : first.remedy + ' ') + "Next time: " + options;
}

}  // namespace sextant::analysis
