#include "sextant/render/html/array_page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sextant/base/text/lists.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/query/columns/array.hpp"
#include "sextant/query/columns/marks.hpp"
#include "sextant/render/html/trimmed_table.hpp"

namespace sextant::render {
namespace {

using analysis::ArrayReport;
using analysis::TaskFigures;
using analysis::TaskSpread;

/// Up to this many tasks each get a bar; more get a histogram.
constexpr std::size_t max_task_bars = 24;
constexpr double max_task_bins = 12;

/// A step at which the labels of bins are round numbers.
double task_bin_width(double range, table::Unit unit) {
    const double least = range / (max_task_bins - 1);
    if (unit == table::Unit::bytes) return std::exp2(std::ceil(std::log2(std::max(least, mib))));
    for (const double step :
         {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200}) {
        if (step >= least) return step;
    }
    return 86400 * std::ceil(least / 86400);
}

using TaskValueOf = std::optional<double> TaskFigures::*;

/// The second part of a bar is for tasks that did not run to their end.
void add_task_chart(Page& page, const ArrayReport& array, const char* title, TaskValueOf figure,
                    table::Unit unit) {
    std::vector<std::pair<double, const TaskFigures*>> values;
    for (const TaskFigures& task : array.tasks) {
        if (const std::optional<double> value = task.*figure; value && task.run->started)
            values.emplace_back(*value, &task);
    }
    if (values.empty()) return;
    BarChart chart{title, unit};
    if (std::ranges::any_of(values, [](const auto& each) { return !each.second->ran_to_end; }))
        chart.part_labels = {"ran to the end", "did not"};
    if (values.size() <= max_task_bars) {
        for (const auto& [value, task] : values) {
            const auto mark = unit == table::Unit::bytes ? bound_mark(task->mem_bound) : "";
            chart.bars.push_back({fmt::format("task {}", task->run->id.index),
                                  {task->ran_to_end ? value : 0, task->ran_to_end ? 0 : value},
                                  format_quantity(value, unit, mark)});
        }
        return page.bars(chart);
    }
    const auto [least, most] = std::ranges::minmax(values);
    const double width = task_bin_width(most.first - least.first, unit);
    const double first = std::floor(least.first / width);
    for (const auto& [value, task] : values) {
        const auto bin = static_cast<std::size_t>(std::floor(value / width) - first);
        while (chart.bars.size() <= bin) {
            const double from = (first + static_cast<double>(chart.bars.size())) * width;
            chart.bars.push_back({format_quantity(from, unit) + "+", {0, 0}});
        }
        ++chart.bars[bin].parts[task->ran_to_end ? 0 : 1];
    }
    for (Bar& bar : chart.bars) {
        if (bar.parts[1] > 0) bar.text = fmt::format("{}+{}", bar.parts[0], bar.parts[1]);
    }
    chart.title += ": number of tasks";
    chart.unit = table::Unit::count;
    page.histogram(chart);
}

table::Fields<TaskSpread> worded_spread_fields() {
    using Row = const TaskSpread&;
    const auto worded = [](double TaskSpread::* value) {
        return [value](Row row) {
            return format_quantity(row.*value, row.unit,
                                   bound_mark(value == &TaskSpread::max ? row.bound : row.bound_of_rest));
        };
    };
    return {
        {{"Figure"}, [](Row row) { return row.label; }},
        {{"Least"}, worded(&TaskSpread::min)},
        {{"Median"}, worded(&TaskSpread::median)},
        {{.name = "90% within", .meaning = "Nine tasks in ten are at or below it"}, worded(&TaskSpread::p90)},
        {{"Most"}, worded(&TaskSpread::max)},
        {{.name = "Limit", .meaning = "What each task was allowed"},
         [](Row row) { return format_quantity(row.limit.value_or(NAN), row.unit); }},
        {{"Tasks", table::Type::integer, table::Unit::count}, [](Row row) { return row.tasks; }},
    };
}

void add_task_outliers(Page& page, const ArrayReport& array) {
    std::vector<std::string> lines;
    for (const TaskSpread& spread : array.spreads) {
        std::int64_t unnamed = spread.outliers;
        for (const analysis::TaskOutlier& outlier : array.outliers) {
            if (outlier.figure != spread.figure) continue;
            --unnamed;
            lines.push_back(fmt::format("{}: task {} took {}, against a median of {}.", spread.label,
                                        outlier.task, format_quantity(outlier.value, outlier.unit),
                                        format_quantity(outlier.median, outlier.unit)));
        }
        if (unnamed > 0)
            lines.push_back(fmt::format("{}: {}.", spread.label, count_of(unnamed, "more task")));
    }
    if (lines.empty()) return;
    page.section("Outliers");
    page.list(lines);
}

}  // namespace

void add_task_outcomes(Page& page, const analysis::JobReport& report, const ArrayReport& array) {
    std::vector<Tile> tiles;
    for (const analysis::TaskOutcome& outcome : array.outcomes) {
        Tone tone = outcome.state == accounting::State::completed ? Tone::good : Tone::plain;
        if (analysis::is_task_failure(outcome.state)) tone = Tone::bad;
        tiles.push_back(
            {outcome.state == accounting::State::unknown ? "Tasks" : std::string(state_name(outcome.state)),
             outcome.count > 0 ? format_count(outcome.count) : "-",
             (outcome.count == 1 ? "task " : "tasks ") + shorten_list(printable(outcome.tasks), 60),
             {},
             tone});
    }
    page.tiles(tiles);
    if (const auto& spread = report.row.spread; spread && spread->failed > 0) {
        const std::string command(reworded(report.run(), "rerun_tasks", ""));
        page.paragraph(command.empty() ? "The failed tasks:" : "To submit the failed tasks again:");
        page.code({command + spread->failed_tasks});
    }
}

void add_task_spreads(Page& page, const ArrayReport& array) {
    if (!array.spreads.empty()) {
        const bool any_whole = std::ranges::any_of(array.tasks, &TaskFigures::ran_to_end);
        page.section("Spread");
        page.records(any_whole ? "Tasks that ran to their end" : "Tasks that have ended",
                     worded_spread_fields(), array.spreads, Zone::utc());
        add_task_chart(page, array, "Time", &TaskFigures::elapsed_s, table::Unit::seconds);
        add_task_chart(page, array, "Peak memory", &TaskFigures::mem_peak_bytes, table::Unit::bytes);
        add_task_outliers(page, array);
    }
    // Those that matter must be among the rows of a table that is cut short.
    std::vector<TaskFigures> tasks = array.tasks;
    std::ranges::stable_partition(tasks, analysis::is_task_failure, &TaskFigures::outcome);
    page.section("Tasks");
    add_trimmed_table(page, "Tasks, failures first", query::for_people(query::task_fields()), tasks,
                      "--table tasks");
}

}  // namespace sextant::render
