#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <cmath>
#include <csignal>

#include "sextant/analysis/causes/remedy.hpp"
#include "sextant/analysis/figures/ending.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/failure.hpp"
#include "sextant/base/text/units.hpp"

// The job's state is FAILED; or it is COMPLETED, and a step, a recorded command or the output shows a
// failure. causes/errors.hpp says which error in the output counts.
namespace sextant::analysis::rules::failed {
namespace {

using accounting::State;

std::string where_to_look(const JobReport& report) {
    const std::optional<Diagnosis>& output = report.output;
    if (!output) return "To see why, give its output file to \"sextant job\" with --log.";
    if (!output->unread.empty()) return "Its output should say why; --log names the file.";
    if (output->lines.empty())
        return "It printed nothing. Add \"set -x\" to the script to see how far it gets.";
    return "Its output shows no cause that is known; read it from the end.";
}

std::string what_output_shows(const Diagnosis& output) {
    std::string text = output.cause->clause.empty()
                           ? fmt::format("It stopped on {}.", output.clause())
                           : fmt::format("Its output shows that {}.", output.clause());
    if (output.consequence != nullptr && !output.consequence->clause.empty())
        text += fmt::format(" Then {}.", output.consequence->clause);
    return text;
}

/// From its status or signal alone.
std::string remedy_by_status(const accounting::Record& record, const JobReport& report) {
    FailureWords words = words_for(report.run(), record);
    if (report.has_hung() && record.exit_code == timeout_command_status) words.remedy = remedy_after_hang;
    const std::string spare =
        words.remedy_with_memory_spare.empty() ? "" : memory_was_spare(report.need.memory);
    std::vector<std::string> sentences;
    if (!words.clause.empty()) {
        sentences.push_back(fmt::format("{}{}.", static_cast<char>(std::toupper(words.clause.front())),
                                        words.clause.substr(1)));
        sentences.push_back(spare.empty() ? std::string(words.remedy)
                                          : fmt::format("{} {}", spare, words.remedy_with_memory_spare));
    }
    if (words.clause.empty() || (!report.output && !scheduler_names_cause(report.run())))
        sentences.push_back(where_to_look(report));
    return fmt::format("{}", fmt::join(sentences, " "));
}

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const auto& run = report.run();
    const auto& output = report.output;
    const bool completed = run.state == State::completed;
    auto failure = first_failure(report);
    if (!failure && run.state == State::failed) failure = Failure{run, "The job"};
    const bool output_shows_one = output && output->cause != nullptr;
    if (run.state != State::failed && !(completed && (failure || output_shows_one))) return {};

    Finding finding{.severity = completed ? Severity::warning : Severity::critical};
    std::vector<std::string> sentences;
    if (failure) {
        sentences.push_back(
            fmt::format("{} {}{}.", failure->subject, how_it_exited(failure->record),
                        failure->at_s ? " at " + format_duration(std::round(*failure->at_s)) : ""));
        finding.to_s = failure->at_s;
        if (failure->step) finding.step = failure->step->name();
    }
    if (output && output_names_cause(report)) {
        sentences.push_back(what_output_shows(*output));
        if (failure && ending_signal(failure->record) == SIGKILL && output->consequence != nullptr)
            sentences.emplace_back("Signal 9 only ended the rest.");
        finding.remedy = output->remedy;
    } else if (failure) {
        finding.remedy = remedy_by_status(failure->record, report);
    } else {
        sentences.emplace_back("Its output shows that one of its programs failed.");
        finding.remedy = output.value().remedy;
    }
    if (output && output->where) finding.where = {*output->where};
    if (completed) sentences.emplace_back("The script went on, and ended with status 0.");
    finding.message = fmt::format("{}", fmt::join(sentences, " "));
    return {finding};
}

}  // namespace

extern const Rule rule{
    .code = "failed",
    .title = "Failed",
    .needs = {.record = true},
    .yields_to = {"out_of_memory", "timeout"},
    .reads = {"hang"},
    .find = find,
};

}  // namespace sextant::analysis::rules::failed
