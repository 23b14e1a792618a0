#include "sextant/render/terminal/array_screen.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "sextant/base/text/lists.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/render/chart.hpp"
#include "sextant/render/terminal/text_chart.hpp"

namespace sextant::render {
namespace {

constexpr std::size_t array_screen_width = 80;

/// A list that was cut would still be a valid one, so a long one is continued or not shown at all.
std::string resubmit_lines(const analysis::JobReport& report, std::string_view tasks) {
    const std::string_view command = reworded(report.run(), "rerun_tasks", "");
    constexpr std::size_t max_shown = 200;
    if (tasks.size() > max_shown)
        return fmt::format(
            "The failed tasks{}{}:\n  sextant job {} --format json | jq -r .array_failed_tasks\n",
            command.empty() ? "" : ", for ", command.substr(0, command.rfind('=')), report.id);
    std::string text =
        command.empty() ? "The failed tasks: " : fmt::format("To submit the failed tasks again: {}", command);
    for (std::size_t room = array_screen_width - 1 - text.size(); tasks.size() > room;
         room = array_screen_width - 1) {
        const std::size_t length = tasks.rfind(',', room - 1) + 1;
        text.append(tasks.substr(0, length)).append("\\\n");
        tasks.remove_prefix(length);
    }
    return text.append(tasks) + '\n';
}

std::string spread_lines(const analysis::ArrayReport& array, const Terminal& terminal) {
    constexpr std::string_view layout = "{:<8}{:>11}{:>11}{:>11}{:>12}{:>11}";
    std::string text =
        terminal.paint(fmt::format(layout, "", "Least", "Median", "90% within", "Most", "Limit"),
                       Tone::faint) +
        '\n';
    for (const analysis::TaskSpread& spread : array.spreads) {
        const auto shown = [&](double value) {
            return format_quantity(value, spread.unit, bound_mark(spread.bound_of_rest));
        };
        text += fmt::format(layout, spread.label, shown(spread.min), shown(spread.median), shown(spread.p90),
                            format_quantity(spread.max, spread.unit, bound_mark(spread.bound)),
                            spread.limit ? format_quantity(*spread.limit, spread.unit) : "");
        text.erase(text.find_last_not_of(' ') + 1);
        text += '\n';
    }
    return text;
}

std::string outlier_lines(const analysis::ArrayReport& array) {
    constexpr std::size_t max_named = 3;
    std::string text;
    for (const analysis::TaskSpread& spread : array.spreads) {
        std::vector<std::string> named;
        for (const analysis::TaskOutlier& outlier : array.outliers) {
            if (outlier.figure == spread.figure && named.size() < max_named)
                named.push_back(
                    fmt::format("task {} ({})", outlier.task, format_quantity(outlier.value, outlier.unit)));
        }
        if (named.empty()) continue;
        if (spread.outliers > std::ssize(named))
            named.push_back(format_count(spread.outliers - named.size()) + " more");
        text += wrap(fmt::format("{} outliers: {}.", spread.label, fmt::join(named, ", ")), "", 0,
                     array_screen_width);
    }
    return text;
}

}  // namespace

std::string array_section(const analysis::JobReport& report, const analysis::ArrayReport& array,
                          const Terminal& terminal) {
    constexpr std::size_t list_width = 54;
    std::string text = "\n";
    for (const analysis::TaskOutcome& outcome : array.outcomes) {
        const std::string_view state =
            outcome.state == accounting::State::unknown ? "-" : state_name(outcome.state);
        text +=
            fmt::format("{}{:>10}  {}\n",
                        terminal.paint(fmt::format("{:<14}", state),
                                       analysis::is_task_failure(outcome.state) ? Tone::bad : Tone::plain),
                        outcome.count > 0 ? format_count(outcome.count) : "-",
                        shorten_list(for_terminal(outcome.tasks, terminal), list_width));
    }
    if (const auto& spread = report.row.spread; spread && spread->failed > 0)
        text += resubmit_lines(report, spread->failed_tasks);
    if (!array.spreads.empty()) text += '\n' + spread_lines(array, terminal) + outlier_lines(array);
    return text;
}

}  // namespace sextant::render
