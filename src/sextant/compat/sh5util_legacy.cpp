#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "sextant/base/text/unicode.hpp"
#include "sextant/compat/sh5util_modes.hpp"
#include "sextant/input/profiles.hpp"

namespace sextant::compat {
namespace {

namespace legacy = profile::legacy;

std::string totals_headings(std::initializer_list<std::string_view> names) {
    std::string headings;
    for (const std::string_view name : names)
        headings += fmt::format(",Min_{0},Ave_{0},Max_{0},Total_{0}", name);
    return headings;
}

// Scripts know these spellings, slips included.
std::string legacy_headings(std::string_view type, bool totals) {
    if (type == "Energy") {
        return totals ? "Start_Time,Elapsed_Time" + totals_headings({"Power", "CPU Frequency"})
                      : "Date_Time,Elapsed_Time,Power, CPU_Frequency";
    }
    if (type == "Lustre") {
        return totals ? "Start_Time,Elapsed_time" +
                            totals_headings({"Reads", "Read_Megabytes", "Writes", "Write_Megabytes"})
                      : "Date_Time,Elapsed_time,Reads,Read Megabytes,Writes,Write Megabytes";
    }
    if (type == "Network") {
        return totals ? "Start_Time,Elapsed_time" +
                            totals_headings({"Packets_In", "Megabytes_In", "Packets_Out", "Megabytes_Out"})
                      : "Date_Time,Elapsed_time,Packets_In,MegaBytes_In,Packets_Out,MegaBytes_Out";
    }
    if (!totals)
        return "Date Time,ElapsedTime,CPU Frequency,CPU Time,CPU Utilization,rss,VM "
               "Size,Pages,Read_bytes,Write_bytes";
    return "Start_Time,Elapsed_time,Min CPU Frequency,Ave CPU Frequency,Ave CPU Frequency,Total CPU "
           "Frequency" +
           totals_headings({"CPU_Time", "CPU_Utilization", "RSS", "VMSize", "Pages", "Read_Megabytes",
                            "Write_Megabytes"});
}

void append_legacy_cell(std::string& line, double value, bool real) {
    line += ',';
    if (!std::isnan(value)) fmt::format_to(std::back_inserter(line), "{:.{}f}", value, real ? 3 : 0);
}

void append_legacy_totals(std::string& line, const legacy::Series& series, std::size_t position) {
    const legacy::Member& member = series.type->members[position];
    const legacy::Totals totals = legacy::totals_of(series, position);
    // The original's own means of integers are rounded down. Those that it got wrong keep their fraction.
    const bool over_intervals =
        member.role == legacy::Role::differenced || member.role == legacy::Role::rebased;
    const bool fractional = member.real || (over_intervals && totals.mean != std::floor(totals.mean));
    append_legacy_cell(line, totals.minimum, member.real);
    append_legacy_cell(line, fractional ? totals.mean : std::floor(totals.mean), fractional);
    append_legacy_cell(line, totals.maximum, member.real);
    append_legacy_cell(line, totals.total, member.real);
}

/// A series and its node. An indexed task that was never sampled has no series.
struct LegacyColumn {
    std::string_view name;
    std::string_view node;
    const legacy::Series* series = nullptr;

    [[nodiscard]] std::size_t rows() const { return series != nullptr ? series->rows.size() : 0; }
    [[nodiscard]] bool is_task() const {
        return series != nullptr ? series->is_task() : name.starts_with("Task");
    }
    [[nodiscard]] std::string label() const {
        return is_task() ? fmt::format("{} {}", name, node) : std::string(node);
    }
};

/// Node-wide series first, each kind in order of name and then node.
std::vector<LegacyColumn> sampled_columns(const LegacyStep& step) {
    std::vector<LegacyColumn> columns;
    for (const legacy::Node& node : step.nodes) {
        for (const legacy::Series& series : node.series) columns.push_back({series.name, node.name, &series});
    }
    std::ranges::stable_sort(columns, {},
                             [](const LegacyColumn& one) { return std::pair(one.is_task(), one.name); });
    return columns;
}

/// -I also gives a column to each node or indexed task that has no samples.
std::vector<LegacyColumn> item_columns(const LegacyStep& step, const Sh5utilOptions& options) {
    std::vector<LegacyColumn> columns = sampled_columns(step);
    for (const legacy::Node& node : step.nodes) {
        if (!options.wants_tasks() && node.series.empty()) columns.push_back({"", node.name});
        for (const legacy::Task& task : node.tasks) {
            if (std::ranges::find(node.series, task.name, &legacy::Series::name) == node.series.end()) {
                columns.push_back({task.name, node.name});
            }
        }
    }
    std::ranges::stable_sort(columns, {}, &LegacyColumn::label);
    return columns;
}

void write_legacy_rows(const std::string& prefix, const legacy::Series& series, bool totals, const Zone& zone,
                       Output& output) {
    if (series.rows.empty()) return output.write(fmt::format("{},No {} Data\n", prefix, series.name));
    const auto& members = series.type->members;
    for (std::size_t row = 0; row < (totals ? 1 : series.rows.size()); ++row) {
        const legacy::Row& shown = totals ? series.rows.back() : series.rows[row];
        std::string line =
            fmt::format("{},{},{},{}", prefix, series.name, series.clock(row, zone), shown.elapsed);
        for (std::size_t member = 0; member < members.size(); ++member) {
            if (totals) append_legacy_totals(line, series, member);
            if (!totals) append_legacy_cell(line, shown.values[member], members[member].real);
        }
        output.write(line += '\n');
    }
}

/// Reads one item of a row. NaN if the column has no value there.
class LegacyItem {
public:
    LegacyItem(const legacy::RowType& type, const std::string& item) {
        if (names_item(item, "Time")) return;
        const auto found = std::ranges::find_if(
            type.members, [&](const auto& member) { return names_item(item, member.name); });
        if (found == type.members.end())
            throw Sh5utilFailure(Sh5utilFailure::fatal, "fatal: No data item " + item);
        member_ = static_cast<std::size_t>(found - type.members.begin());
    }

    [[nodiscard]] double at(const LegacyColumn& column, std::size_t row) const {
        if (row >= column.rows()) return std::nan("");
        const legacy::Row& values = column.series->rows[row];
        return member_ ? values.values[*member_] : static_cast<double>(values.elapsed);
    }

private:
    std::optional<std::size_t> member_;
};

struct LegacyLine {
    std::string cells;  ///< From Min Node to Num Nodes.
    double total = 0;
    double mean = 0;
};

// As in the original, a tie goes to the earlier column, but a tie at zero to the later one.
LegacyLine combine_legacy_row(const std::vector<LegacyColumn>& columns, const LegacyItem& item,
                              std::size_t row) {
    const LegacyColumn* lowest = nullptr;
    const LegacyColumn* highest = nullptr;
    LegacyLine line;
    int count = 0;
    for (const LegacyColumn& column : columns) {
        const double value = item.at(column, row);
        if (std::isnan(value)) continue;
        if (count == 0 || value < item.at(*lowest, row) || value == 0) lowest = &column;
        if (count == 0 || value > item.at(*highest, row) || item.at(*highest, row) == 0) highest = &column;
        line.total += value;
        ++count;
    }
    if (count == 0) return {",,,,,,0"};
    line.mean = line.total / count;
    line.cells = fmt::format("{},{:.6f},{:.6f},{},{:.6f},{:.6f},{}", lowest->label(), item.at(*lowest, row),
                             line.mean, highest->label(), item.at(*highest, row), line.total, count);
    return line;
}

std::string write_legacy_item_step(const LegacyStep& step, const std::vector<std::size_t>& layout,
                                   const Sh5utilOptions& options, const Zone& zone, Output& output) {
    const std::vector<LegacyColumn> columns = item_columns(step, options);
    const auto longest = std::ranges::max_element(columns, {}, &LegacyColumn::rows);
    if (longest == columns.end() || longest->rows() == 0) return {};
    const LegacyItem item(*longest->series->type, options.item);
    std::string peak;
    double peak_total = 0;
    for (std::size_t row = 0; row < longest->rows(); ++row) {
        const LegacyLine line = combine_legacy_row(columns, item, row);
        const std::string clock = longest->series->clock(row, zone);
        const std::int64_t elapsed = longest->series->rows[row].elapsed;
        std::string text = fmt::format("{}, {},{},{},{}", clock, elapsed, options.job, step.name, line.cells);
        for (const std::size_t column : layout) {
            text += ',';
            if (column == ItemColumns::unused) continue;
            if (row >= columns[column].rows()) text += "0.0";
            if (const double value = item.at(columns[column], row); !std::isnan(value))
                text += fmt::format("{:.6f}", value);
        }
        output.write(text += '\n');
        if (row > 0 && line.total <= peak_total) continue;
        peak_total = line.total;
        peak = fmt::format(
            "    Step {} Maximum accumulated {} Value ({:.6f}) occurred at {} (Elapsed Time={}) Ave Node "
            "{:.6f}\n",
            printable(step.name), options.item, line.total, printable(clock), elapsed, line.mean);
    }
    return peak;
}

bool is_selected_legacy_series(std::string_view name, const Sh5utilOptions& options) {
    if (!options.wants_tasks())
        return options.series.empty() || name == (options.series == "Filesystem" ? "Lustre" : options.series);
    return options.rank().empty() ? name.starts_with("Task") : name == "Task_" + options.rank();
}

}  // namespace

std::vector<LegacyStep> read_legacy_selection(const Sh5utilOptions& options, const Context& context) {
    hdf5::File file(options.input, context.diagnostics);
    const auto name = profile::parse_node_step_name(options.input);
    const std::string named_step = name ? name->step_spelling : "0";
    std::vector<LegacyStep> steps;
    for (const legacy::NodePlace& place : legacy::find_nodes(file)) {
        const std::string& step = place.step.empty() ? named_step : place.step;
        if (!options.step.empty() && StepId::parse(step) != StepId::parse(options.step)) continue;
        if (!options.node.empty() && place.node != options.node) continue;
        if (steps.empty() || steps.back().name != step) steps.push_back({step, {}});
        legacy::Node& node = steps.back().nodes.emplace_back(legacy::read_node(file, place, context));
        const auto unwanted = [&](const auto& one) { return !is_selected_legacy_series(one.name, options); };
        std::erase_if(node.series, unwanted);
        std::erase_if(node.tasks, unwanted);
    }
    return steps;
}

void write_legacy_extract(const std::vector<LegacyStep>& steps, const Sh5utilOptions& options,
                          const Zone& zone, Output& output) {
    for (const LegacyStep& step : steps) {
        std::string_view block;
        for (const LegacyColumn& column : sampled_columns(step)) {
            const std::string_view type = column.series->type->name;
            // Without -s, all tasks share one header.
            const std::string_view next = options.series.empty() ? type : column.name;
            if (std::exchange(block, next) != next) {
                output.write("Job,Step,Node,Series," + legacy_headings(type, options.totals) + "\n");
            }
            write_legacy_rows(fmt::format("{},{},{}", options.job, step.name, column.node), *column.series,
                              options.totals, zone, output);
        }
    }
}

std::string write_legacy_item(const std::vector<LegacyStep>& steps, const Sh5utilOptions& options,
                              const Zone& zone, Output& output) {
    ItemColumns columns;
    for (const LegacyStep& step : steps) {
        std::vector<std::string> labels;
        for (const LegacyColumn& column : item_columns(step, options)) labels.push_back(column.label());
        columns.add_step(labels);
    }
    output.write(
        fmt::format("TOD,Et,JobId,StepId,Min Node,Min {0},Ave {0},Max Node,Max {0},Total {0},Num Nodes{1}\n",
                    options.item, columns.header()));
    std::string peaks;
    for (std::size_t step = 0; step < steps.size(); ++step) {
        peaks += write_legacy_item_step(steps[step], columns.tables_of(step), options, zone, output);
    }
    return peaks;
}

}  // namespace sextant::compat
