#include "sextant/analysis/report/failure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <limits>

#include "sextant/analysis/figures/ending.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/model/measured.hpp"

namespace sextant::analysis {
namespace {

constexpr std::string_view debug_remedy = "Run it under a debugger, or with a sanitizer, to find the place.";
constexpr std::string_view command_remedy =
    "Check its spelling, and that the script loads its module or sets PATH.";
constexpr std::string_view processor_remedy = "Build it for these nodes, or choose newer ones.";

struct SignalWords {
    int number;
    std::string_view name;
    FailureWords words;
};

constexpr FailureWords killed_words{
    "it was killed outright", "That can be a kill for lack of memory, between two samples.",
    "So unless it grew in a moment, look for what else sent the signal: the script, a launcher or the site."};
constexpr std::string_view sender_remedy =
    "Find out what sent it: a person, the scheduler, or the script itself.";

constexpr auto signal_words = std::to_array<SignalWords>({
    {SIGHUP, "SIGHUP", {"its terminal was closed", "Submit long work as a batch job."}},
    {SIGINT, "SIGINT", {"it was interrupted, as by Ctrl-C", sender_remedy}},
    {SIGILL, "SIGILL", {"it used an instruction that this CPU lacks", processor_remedy}},
    {SIGABRT, "SIGABRT", {"it aborted, as on a failed assertion or an uncaught exception", debug_remedy}},
    {SIGBUS,
     "SIGBUS",
     {"it had a bus error", "Look for a mapped file or program that changed as it ran, or a full /dev/shm."}},
    {SIGFPE, "SIGFPE", {"it had an arithmetic fault, such as a division by zero", debug_remedy}},
    {SIGKILL, "SIGKILL", killed_words},
    {SIGUSR1, "SIGUSR1", {"it got a warning signal that it does not handle", sender_remedy}},
    {SIGSEGV, "SIGSEGV", {"it had a segmentation fault", debug_remedy}},
    {SIGUSR2, "SIGUSR2", {"it got a warning signal that it does not handle", sender_remedy}},
    {SIGPIPE,
     "SIGPIPE",
     {"it wrote to a pipe whose reader had ended", "Look at the next command in that pipe."}},
    {SIGTERM, "SIGTERM", {"it was told to end", sender_remedy}},
    {SIGXCPU,
     "SIGXCPU",
     {"it reached a limit on CPU time", "Check \"ulimit -t\", and any limit of the job on CPU time."}},
    {SIGXFSZ,
     "SIGXFSZ",
     {"a file grew past its limit", "Check \"ulimit -f\", and any limit of the job on file size."}},
});

const SignalWords* signal_numbered(int number) {
    const auto* found = std::ranges::find(signal_words, number, &SignalWords::number);
    return found == signal_words.end() ? nullptr : found;
}

/// Slurm calls a step cancelled if any signal ended it, also one that the program brought on itself.
bool step_failed(const accounting::Step& step) {
    const int signal = step.signal.value_or(0);
    const bool crashed =
        signal == SIGSEGV || signal == SIGABRT || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
    return step.state == accounting::State::failed || (step.state == accounting::State::cancelled && crashed);
}

}  // namespace

FailureWords words_for(const accounting::Run& run, const accounting::Record& record) {
    if (const FailureWords own = scheduler_of(run).explain_failure(run, record); !own.clause.empty())
        return own;
    if (const SignalWords* signal = signal_numbered(ending_signal(record))) {
        FailureWords words = signal->words;
        words.remedy = reworded(run, signal->name, words.remedy);
        return words;
    }
    switch (record.exit_code.value_or(0)) {
        case timeout_command_status:
            return {"the \"timeout\" command ended it", "Give that command more time, or take it out."};
        case 126:
            return {"a command could not be run",
                    "Check that it is a program for this machine, with chmod +x."};
        case 127:
            return {"that is the shell's \"command not found\"", command_remedy};
        // Some releases record the signal that ended a script as its exit status.
        case SIGSEGV:
            return {"that usually means a segmentation fault", debug_remedy};
        case SIGKILL:
            return {"that usually means signal 9", killed_words.remedy,
                    killed_words.remedy_with_memory_spare};
        default:
            return {};
    }
}

std::string how_it_exited(const accounting::Record& record) {
    const int number = ending_signal(record);
    const SignalWords* signal = signal_numbered(number);
    const std::string name = signal != nullptr ? fmt::format(" ({})", signal->name) : "";
    if (record.signal.value_or(0) != 0) return fmt::format("was killed by signal {}{}", number, name);
    if (record.exit_code.value_or(0) == 0) return "failed";
    const std::string status = fmt::format("exited with status {}", *record.exit_code);
    return signal != nullptr ? fmt::format("{}, which stands for signal {}{}", status, number, name) : status;
}

std::optional<Failure> first_failure(const JobReport& report) {
    const accounting::Run& run = report.run();
    const accounting::Measured* measured = report.measured.get();
    const auto order = [](const accounting::Step& step) {
        return std::pair(!step.id.is_launched(), step.end.value_or(std::numeric_limits<Instant>::max()));
    };
    const accounting::Step* first = nullptr;
    for (const auto& step : run.steps()) {
        if (step_failed(step) && (first == nullptr || order(step) < order(*first))) first = &step;
    }
    // The recorder saw the command's own status, where accounting has only the script's.
    const bool is_launched = first != nullptr && first->id.is_launched() && report.is_scheduled();
    if (!is_launched && measured != nullptr && measured->failure) {
        const accounting::Measured::Failure& command = *measured->failure;
        Failure failure{.subject = printable(command.command), .at_s = command.at_s};
        failure.brief_subject = failure.subject;
        if (first != nullptr) failure.step = first->id;
        if (command.exit_code) failure.record.exit_code = static_cast<std::uint8_t>(*command.exit_code);
        if (command.signal) failure.record.signal = static_cast<std::uint8_t>(*command.signal);
        return failure;
    }
    if (first == nullptr) return std::nullopt;
    if (!report.is_scheduled()) return Failure{*first, "The command"};
    Failure failure{*first, "Step " + first->id.name(),
                    first->id.is_launched() ? "step " + first->id.name() : "it", first->id};
    if (!first->name.empty()) failure.subject += fmt::format(" ({})", first->name.view());
    if (first->id.kind == StepId::Kind::batch) failure.subject = "The script";
    return failure;
}

bool scheduler_names_cause(const accounting::Run& run) {
    return !scheduler_of(run).explain_failure(run, run).clause.empty();
}

bool output_names_cause(const JobReport& report) {
    return report.output && report.output->says_why() && !scheduler_names_cause(report.run());
}

std::string why_it_failed(const JobReport& report) {
    if (output_names_cause(report)) return ": " + report.output.value().clause();
    const Failure failure = first_failure(report).value_or(Failure{report.run()});
    const accounting::Record& record = failure.record;
    const std::string_view meaning = words_for(report.run(), record).clause;
    if (meaning.empty() && record.exit_code.value_or(0) == 0 && record.signal.value_or(0) == 0) return {};
    if (!meaning.empty() && !meaning.starts_with("that ")) return fmt::format(": {}", meaning);
    return fmt::format(": {} {}{}{}", failure.brief_subject, how_it_exited(record),
                       meaning.empty() ? "" : ", and ", meaning);
}

}  // namespace sextant::analysis
