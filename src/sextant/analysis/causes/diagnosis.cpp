#include "sextant/analysis/causes/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "sextant/analysis/causes/errors.hpp"
#include "sextant/analysis/causes/quotes.hpp"
#include "sextant/analysis/causes/remedy.hpp"
#include "sextant/analysis/causes/users_frame.hpp"
#include "sextant/analysis/figures/ending.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/model/measured.hpp"

namespace sextant::analysis {
namespace {

using accounting::JobOutput;
using accounting::State;

Ending ending_of(const accounting::Run& run, const Need& need, const accounting::Measured* measured) {
    constexpr int start_s = 60;
    const bool completed = run.state == State::completed;
    const auto failure = measured != nullptr ? measured->failure : std::nullopt;
    Ending ending{
        .failed = run.state == State::failed || need.memory.killed || (completed && !need.ran_to_end),
        .went_on_after_failure = completed && failure,
        .by_timeout_command = ran_into_timeout_command(run, measured),
        .at_start = (failure ? failure->at_s : run.elapsed_s.value_or(start_s)) < start_s};
    // Outside a scheduler, no GPU is asked for.
    if (run.uses_gpu() || (run.gpus && !run.only_recorded)) ending.has_gpu = run.uses_gpu();
    return ending;
}

Place place_in_trace(const accounting::PrintedFrame& frame) {
    constexpr std::size_t longest = 1000;
    const auto safe = [](const std::string& text) { return shorten(printable(valid_utf8(text)), longest); };
    return {.function = safe(frame.function), .file = safe(frame.file), .line = frame.line};
}

}  // namespace

bool Diagnosis::says_why() const {
    return cause != nullptr && (!cause->clause.empty() || cause->bearing > Bearing::report);
}

bool Diagnosis::clause_quotes_reason() const {
    return cause->clause.empty() || cause->bearing == Bearing::missing || cause->bearing == Bearing::passing;
}

std::string Diagnosis::clause() const {
    constexpr std::size_t reason_width = 100;
    constexpr std::size_t name_width = 40;
    std::string text(cause->clause);
    if (clause_quotes_reason())
        text +=
            fmt::format(fmt::runtime(text.empty() ? "\"{}\"" : " (\"{}\")"), shorten(reason, reason_width));
    if (!where) return text;
    const std::string line =
        fmt::format("{}:{}", shorten(where->file.substr(where->file.rfind('/') + 1), name_width),
                    where->line.value_or(0));
    // Java's file has the name of the class.
    const std::size_t start = where->file.ends_with(".java") ? where->function.rfind('.') + 1 : 0;
    const std::string_view function = std::string_view(where->function).substr(start);
    const bool has_name = !function.empty() && !function.starts_with('<') && function != "top-level scope";
    return has_name ? fmt::format("{}, in {} ({})", text, shorten(function, name_width), line)
                    : fmt::format("{}, at {}", text, line);
}

Sources Diagnosis::added_to(Sources sources) const {
    sources.output_shows_failure = cause != nullptr;
    sources.output_shows_memory_kill = shows_memory_kill;
    return sources;
}

std::optional<Diagnosis> diagnose(std::span<const JobOutput> files, const accounting::Run& run,
                                  const Need& need, const accounting::Measured* measured) {
    const Ending ending = ending_of(run, need, measured);
    const JobOutput* best = nullptr;
    std::optional<ChosenError> chosen;
    std::tuple<int, bool, bool> most;
    for (const JobOutput& file : files) {
        auto error = choose_error(file, ending);
        const std::tuple worth(error ? error->weight() : 0, !file.lines.empty(), file.unread.empty());
        if (best != nullptr && worth <= most) continue;
        best = &file;
        chosen = std::move(error);
        most = worth;
    }
    if (best == nullptr) return std::nullopt;

    Diagnosis diagnosis{.path = best->path, .unread = best->unread};
    if (!chosen) {
        if (ending.failed && !ending.went_on_after_failure) diagnosis.lines = quote_end(*best);
        return diagnosis;
    }
    const SeenError& error = chosen->error;
    diagnosis.cause = error.cause;
    diagnosis.consequence = chosen->consequence;
    diagnosis.reason = reason_of(*best, error);
    if (const auto* frame = users_frame(*error.passage)) diagnosis.where = place_in_trace(*frame);
    diagnosis.remedy = remedy_for(run, *chosen, best->lines[error.line].words, need.memory);
    diagnosis.lines = quote_error(*best, *chosen);
    diagnosis.shows_memory_kill =
        error.cause->bearing == Bearing::certain ||
        (error.cause->is_signal_9 && !error.passage->is_relayed && is_at_limit(need.memory));
    return diagnosis;
}

}  // namespace sextant::analysis
