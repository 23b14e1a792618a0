#include "sextant/commands/stack_flags.hpp"

#include <fmt/format.h>

#include <array>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"

namespace sextant::commands {
namespace {

/// "90", or as the screens print it: "1m30s", "2d04h".
double seconds_into_job(const std::string& text) {
    constexpr std::string_view units = "dhms";
    constexpr std::array lengths{86400.0, 3600.0, 60.0, 1.0};
    const std::string whole = parse_real(text) ? text + 's' : text;
    std::string_view rest = whole;
    double seconds = 0;
    do {
        const std::size_t end = rest.find_first_of(units);
        const double count = parse_real(rest.substr(0, end)).value_or(-1);
        if (end == std::string_view::npos || count < 0 || count > 1e9)
            throw UsageError(
                fmt::format("'{}' is not a time since the job's start, such as 90, 5m or 1h30m", text));
        seconds += count * lengths.at(units.find(rest[end]));
        rest.remove_prefix(end + 1);
    } while (!rest.empty());
    return seconds;
}

}  // namespace

void declare_stack_choice(Flags& flags, analysis::StackChoice& choice) {
    const auto end_of_span = [&choice](std::optional<double>& end) {
        return [&choice, &end](const std::string& text) {
            end = seconds_into_job(text);
            if (choice.to_s && *choice.to_s <= choice.from_s.value_or(0))
                throw UsageError("--to must be later than --from");
        };
    };
    flags.integer("--rank", "N", choice.rank, 0, INT32_MAX, "Show only this rank's functions");
    flags.text("--phase", "PHASE", choice.phase,
               "Show only functions in this phase: its number, or a kind such as serial");
    flags.custom("--from", "ELAPSED", end_of_span(choice.from_s),
                 "Show only functions from this far into the job: 90, 5m, 1h30m");
    flags.custom("--to", "ELAPSED", end_of_span(choice.to_s),
                 "Show only functions up to this far into the job");
}

}  // namespace sextant::commands
