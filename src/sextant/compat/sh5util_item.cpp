#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "sextant/base/parallel/loops.hpp"
#include "sextant/compat/csv_buffer.hpp"
#include "sextant/compat/sh5util_modes.hpp"
#include "sextant/model/scan.hpp"

namespace sextant::compat {
namespace {

using StepTables = std::span<const profile::SeriesRef>;

std::size_t position_of_item(const profile::SeriesRef& table, const std::string& item) {
    const profile::FieldList& fields = *table.series->fields;
    const auto field =
        std::ranges::find_if(fields, [&](const auto& one) { return names_item(item, one.name); });
    if (field != fields.end()) return static_cast<std::size_t>(field - fields.begin());
    throw Sh5utilFailure(Sh5utilFailure::no_such_data,
                         fmt::format("error: Item {} not found in series {}", item,
                                     table.node->source->place_of(*table.series)));
}

/// One step's lines: line n combines row n of each table that has one.
template <typename Number>
class ItemStep {
public:
    ItemStep(StepTables tables, std::vector<std::size_t> layout, const Sh5utilOptions& options)
        : tables_(tables), layout_(std::move(layout)), options_(options), columns_(tables.size()) {}

    void read(const Context& context) {
        const bool with_rank = options_.wants_tasks() && options_.rank().empty();
        std::mutex mutex;
        const auto keep = [&](std::size_t index, unsigned, const profile::RawTable& table) {
            const profile::SeriesRef& where = tables_[index];
            Column& column = columns_[index];
            column.holder = with_rank
                                ? fmt::format(",{} {}", where.series->rank().value_or(0), where.node->name)
                                : "," + where.node->name;
            const std::size_t item = position_of_item(where, options_.item);
            const std::size_t time = position_of_item(where, "ElapsedTime");
            const bool is_real = (*where.series->fields)[item].is_real;
            column.values.resize(table.rows());
            for (std::size_t row = 0; row < column.values.size(); ++row) {
                column.values[row] = is_real ? static_cast<Number>(table.real(row, item))
                                             : static_cast<Number>(table.integer(row, item));
            }
            const std::scoped_lock lock(mutex);
            keep_times(index, table, time);
        };
        profile::scan(tables_, context, {keep, {}});
    }

    /// Returns the step's line for standard output.
    std::string write(unsigned threads, Output& output) const {
        const std::size_t rows = times_.size();
        constexpr std::size_t cells_per_block = 65'536;
        const std::size_t block_rows = std::max<std::size_t>(8, cells_per_block / (layout_.size() + 8));
        std::vector<CsvBuffer> texts(threads);
        std::vector<Line> block_peaks(threads);
        Line peak;
        const auto format = [&](std::size_t block, unsigned worker) {
            Line block_peak;
            for (std::size_t row = block * block_rows; row < std::min(rows, (block + 1) * block_rows);
                 ++row) {
                const Line line = combine(row);
                if (line.sum > block_peak.sum) block_peak = line;
                put_line(texts[worker], line, row);
            }
            block_peaks[worker] = block_peak;
        };
        parallel_ordered((rows + block_rows - 1) / block_rows, threads, format,
                         [&](std::size_t, unsigned worker) {
                             if (block_peaks[worker].sum > peak.sum) peak = block_peaks[worker];
                             texts[worker].flush_to(output);
                         });
        const std::string sum = std::is_integral_v<Number>
                                    ? std::to_string(peak.sum)
                                    : fmt::format("{:.6f}", static_cast<double>(peak.sum));
        return fmt::format(
            "    Step {} Maximum accumulated {} Value ({}) occurred at Time={}, Ave Node {:.6f}\n",
            tables_.front().step->stored_name, options_.item, sum, peak.time, peak.mean);
    }

private:
    struct Column {
        std::string holder;  ///< With its leading comma.
        std::vector<Number> values;
    };
    struct Line {
        const Column* lowest = nullptr;
        const Column* highest = nullptr;
        Number sum = 0;
        double mean = 0;
        std::uint64_t count = 0;
        std::uint64_t time = 0;
    };

    /// A line takes its time from the last table that reaches it.
    void keep_times(std::size_t index, const profile::RawTable& table, std::size_t field) {
        const std::size_t rows = table.rows();
        times_.resize(std::max(times_.size(), rows));
        for (std::size_t row = 0; row < rows; ++row) {
            if (index >= times_[row].first) times_[row] = {index, table.integer(row, field)};
        }
    }

    [[nodiscard]] Line combine(std::size_t row) const {
        Line line{.time = times_[row].second};
        for (const Column& column : columns_) {
            if (row >= column.values.size()) continue;
            const Number value = column.values[row];
            if (line.count == 0 || value < line.lowest->values[row]) line.lowest = &column;
            if (line.count == 0 || value > line.highest->values[row]) line.highest = &column;
            line.sum += value;
            ++line.count;
        }
        line.mean = static_cast<double>(line.sum) / static_cast<double>(line.count);
        return line;
    }

    void put_line(CsvBuffer& text, const Line& line, std::size_t row) const {
        const std::string& step = tables_.front().step->stored_name;
        char* out = text.begin_line(step.size() + line.lowest->holder.size() + line.highest->holder.size(),
                                    layout_.size() + 6);
        out = put_cell(put_text(out, step), line.time);
        out = put_cell(put_text(out, line.lowest->holder), line.lowest->values[row]);
        out = put_cell(put_text(out, line.highest->holder), line.highest->values[row]);
        out = put_cell(put_cell(put_cell(out, line.sum), line.mean), line.count);
        for (const std::size_t table : layout_) {
            if (table == ItemColumns::unused) {
                *out++ = ',';
            } else {
                out = put_cell(out,
                               row < columns_[table].values.size() ? columns_[table].values[row] : Number{0});
            }
        }
        text.end_line(out);
    }

    StepTables tables_;
    std::vector<std::size_t> layout_;
    const Sh5utilOptions& options_;
    std::vector<Column> columns_;
    std::vector<std::pair<std::size_t, std::uint64_t>> times_;  ///< For each line, a table and its time.
};

std::vector<StepTables> split_by_step(const Tables& tables) {
    std::vector<StepTables> steps;
    for (auto first = tables.begin(); first != tables.end();) {
        const auto last =
            std::find_if(first, tables.end(), [&](const auto& table) { return table.step != first->step; });
        steps.emplace_back(first, last);
        first = last;
    }
    return steps;
}

}  // namespace

void ItemColumns::add_step(const std::vector<std::string>& headings) {
    std::map<std::string_view, std::size_t> uses;
    std::vector<std::size_t>& placed = columns_by_step_.emplace_back();
    for (const std::string& heading : headings) {
        std::vector<std::size_t>& columns = columns_by_heading_[heading];
        const std::size_t use = uses[heading]++;
        if (use == columns.size()) {
            columns.push_back(count_++);
            header_ += "," + heading;
        }
        placed.push_back(columns[use]);
    }
}

std::vector<std::size_t> ItemColumns::tables_of(std::size_t step) const {
    std::vector<std::size_t> tables(count_, unused);
    for (std::size_t table = 0; table < columns_by_step_[step].size(); ++table)
        tables[columns_by_step_[step][table]] = table;
    return tables;
}

std::string write_item(const Tables& tables, const Sh5utilOptions& options, const Context& context,
                       Output& output) {
    const std::vector<StepTables> steps = split_by_step(tables);
    const std::string prefix = options.wants_tasks() && options.rank().empty() ? "" : options.series + " ";
    ItemColumns columns;
    bool is_real = false;
    for (const StepTables step : steps) {
        std::vector<std::string> headings;
        for (const profile::SeriesRef& table : step) {
            headings.push_back(prefix + table.node->name);
            is_real |= (*table.series->fields)[position_of_item(table, options.item)].is_real;
        }
        columns.add_step(headings);
    }
    output.write("Step,ElaspedTime,MinNode,MinValue,MaxNode,MaxValue,Sum,Avg,NumNodes" + columns.header() +
                 "\n");

    std::string peaks;
    const auto write_step = [&](auto step) {
        step.read(context);
        peaks += step.write(context.threads, output);
    };
    for (std::size_t step = 0; step < steps.size(); ++step) {
        if (is_real) write_step(ItemStep<double>(steps[step], columns.tables_of(step), options));
        if (!is_real) write_step(ItemStep<std::uint64_t>(steps[step], columns.tables_of(step), options));
    }
    return peaks;
}

}  // namespace sextant::compat
