#include "sextant/scheduler/slurm/client.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

namespace sextant::accounting {
std::vector<std::string> slurm_client_environment() {
    // Without the second, an array's list of waiting tasks is cut at 64 bytes.
    std::vector<std::string> variables{"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0"};
    // sacct and sstat do not obey SLURM_CLUSTERS, so it would send only the others to another cluster.
    constexpr std::array dropped{
        "SLURM_TIME_FORMAT=", "SLURM_BITSTR_LEN=", "SACCT_FORMAT=", "SLURM_JSON=",
        "SLURM_YAML=",        "SQUEUE_",           "SINFO_",        "SLURM_CLUSTERS="};
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view variable = *entry;
        if (std::ranges::none_of(dropped, [&](const char* start) { return variable.starts_with(start); }))
            variables.emplace_back(variable);
    }
    return variables;
}

WindowTooWide::WindowTooWide()
    : Error(
          "sacct refused to look at so long a time (the site's MaxQueryTimeRange)\n"
          "  Give a shorter one with --since and --until, or a job's id.") {}

bool says_too_wide(std::string_view message) {
    return message.find("Too wide of a date range") != std::string_view::npos;
}

Instant ask_in_windows(Instant from, Instant to, const std::function<bool(Instant, Instant)>& ask) {
    constexpr Instant narrowest = 3600;
    constexpr Instant widest = 366 * seconds_per_day;
    Instant width = std::min((to - from + 1) / 2, widest);
    for (int answers = 0; to > from && answers < max_windows && width >= narrowest;) {
        const Instant start = std::max(from, to - width);
        try {
            if (!ask(start, to)) return from;
            to = start;
            ++answers;
        } catch (const WindowTooWide&) {
            width = (width + 1) / 2;
        }
    }
    return to;
}

std::optional<std::string> ask_slurm(std::string_view client, std::vector<std::string> arguments,
                                     const Context& context) {
    std::optional<Answer> answer =
        ask_client(client, std::move(arguments), context, slurm_client_environment());
    if (!answer) return std::nullopt;
    if (answer->succeeded) return std::move(answer->text);
    if (says_too_wide(answer->complaint)) throw WindowTooWide();
    const bool is_unknown = answer->complaint.find("Invalid job id") != std::string_view::npos ||
                            answer->text.starts_with("Job ");
    report_failure(client, *answer, is_unknown, context);
    return std::nullopt;
}

}  // namespace sextant::accounting
