#include "sextant/render/terminal/stat_screen.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/datafile/tables.hpp"
#include "sextant/render/chart.hpp"
#include "sextant/table/text_writer.hpp"

namespace sextant::render {
namespace {

using datafile::Distribution;
using table::Unit;

class StatText {
public:
    StatText(std::size_t top, const table::WriterOptions& options) : top_(top), options_(options) {}

    std::string write(const datafile::FileStats& stats) {
        add_overview(stats);
        // Where each group is a graph, the graphs' figures say the same and more.
        if (!stats.graphs || !stats.graphs->root_groups) {
            add_distribution("Size of the groups in the root", stats.group_bytes, Unit::bytes);
            add_table("Largest groups", datafile::size_fields(), stats.largest_groups);
        }
        add_table("Largest datasets", datafile::size_fields(), stats.largest_datasets);
        if (stats.events) add_events(*stats.events);
        if (stats.graphs) add_graphs(*stats.graphs);
        add_advice(stats.advice);
        add_verdict(stats);
        return std::move(text_);
    }

private:
    void add_heading(std::string_view title, std::string_view remark = {}, Tone tone = Tone::strong) {
        if (!text_.empty()) text_ += '\n';
        text_ += options_.terminal.paint(printable(title), tone);
        text_ += remark.empty() ? "\n" : fmt::format(": {}\n", printable(remark));
    }

    void add_fact(std::string_view label, std::string_view value) {
        text_ += fmt::format("  {:<9}{}\n", label, printable(value));
    }

    template <typename Record>
    void add_rows(const table::Fields<Record>& fields, const std::vector<Record>& records) {
        const std::string lines = table::render_text(schema_of(fields), batch_of(fields, records), options_);
        for (const std::string_view line : split(lines, "\n")) {
            if (!line.empty()) text_ += fmt::format("  {}\n", line);
        }
    }

    template <typename Record>
    void add_table(std::string_view title, const table::Fields<Record>& fields,
                   const std::vector<Record>& records) {
        if (records.empty()) return;
        add_heading(title);
        add_rows(fields, records);
    }

    static std::string exact_bytes(std::uint64_t bytes) {
        const std::string rounded = format_bytes(static_cast<double>(bytes));
        return bytes < 1024 ? rounded : fmt::format("{} ({} bytes)", rounded, format_count(bytes));
    }

    static std::string counts_above_zero(
        std::initializer_list<std::pair<std::uint64_t, const char*>> counts) {
        std::vector<std::string> parts;
        for (const auto& [count, noun] : counts) {
            if (count > 0) parts.push_back(count_of(count, noun));
        }
        return parts.empty() ? "none" : fmt::format("{}", fmt::join(parts, ", "));
    }

    void add_overview(const datafile::FileStats& stats) {
        const datafile::Sizes& total = stats.total();
        add_heading(stats.path);
        add_fact("File", exact_bytes(stats.file_bytes));
        if (!stats.linked_files.empty()) {
            add_fact("", fmt::format("{} with {}", exact_bytes(stats.file_bytes + stats.linked_file_bytes),
                                     count_of(stats.linked_files.size(), "linked file")));
        }
        add_fact("Objects", counts_above_zero({{stats.groups.size() - 1, "group"},
                                               {total.datasets, "dataset"},
                                               {stats.named_types, "named type"}}));
        const datafile::LinkCounts& links = stats.links;
        if (links.soft + links.external + links.repeated + links.missing > 0) {
            add_fact("Links", counts_above_zero({{links.soft, "soft link"},
                                                 {links.external, "external link"},
                                                 {links.repeated, "repeated link"},
                                                 {links.missing, "missing target"}}));
        }
        add_fact("Logical", exact_bytes(total.logical_bytes));
        const std::optional<double> ratio = total.compression();
        add_fact("Stored", exact_bytes(total.stored_bytes) +
                               (ratio ? fmt::format(", compression {}x", format_number(*ratio)) : ""));
        if (stats.strings > 0) {
            add_fact("Text", fmt::format("{} more, in {}", exact_bytes(stats.text_bytes),
                                         count_of(stats.strings, "variable-length string")));
        }
    }

    void add_distribution(std::string_view title, const Distribution& values, Unit unit) {
        if (values.empty()) return;
        const auto show = [&](auto value) { return format_quantity(static_cast<double>(value), unit); };
        add_heading(title, fmt::format("min {}, median {}, max {}", show(values.min()), show(values.median()),
                                       show(values.max())));
        if (values.min() == values.max()) return;

        const datafile::Histogram histogram =
            values.histogram(std::clamp<std::size_t>(values.sorted().size(), 4, 16));
        const std::uint64_t tallest = *std::max_element(histogram.counts.begin(), histogram.counts.end());
        const std::size_t count_width = format_count(tallest).size();
        const std::size_t room = std::clamp<std::size_t>(options_.terminal.width, 50, 80) - 30 - count_width;
        std::uint64_t start = histogram.first;
        for (const std::uint64_t count : histogram.counts) {
            text_ += fmt::format("  {:>10} to < {:<9} {:>{}}", show(start), show(start + histogram.width),
                                 format_count(count), count_width);
            if (count > 0) text_ += ' ';
            for (std::uint64_t cell = 0; cell * tallest < count * room; ++cell)
                text_ += options_.terminal.unicode ? "█" : "#";
            text_ += '\n';
            start += histogram.width;
        }
    }

    void add_events(const datafile::Events& events) {
        add_heading("Events",
                    fmt::format("{} in {}, {} of them non-empty", format_count(events.count()),
                                events.id_dataset, format_count(events.non_empty_bytes.sorted().size())));
        add_event_tables(events);
        add_distribution("Size of the non-empty events", events.non_empty_bytes, Unit::bytes);
        auto fields = datafile::event_fields(events);
        fields.pop_back();
        add_table("Largest events", fields, events.largest);
        if (!events.partition) return;

        add_heading(fmt::format("Partition over {}", count_of(events.partition->best.ranks.size(), "rank")),
                    describe_balance(events.partition->best));
        add_rows(datafile::rank_fields(events), events.partition->best.ranks);
        text_ +=
            fmt::format("  An even split by event count: {}\n", describe_balance(events.partition->even));
    }

    void add_event_tables(const datafile::Events& events) {
        std::vector<datafile::EventTable> filled = events.tables;
        const std::size_t empty =
            std::erase_if(filled, [](const datafile::EventTable& table) { return table.rows == 0; });
        auto fields = datafile::event_table_fields(events);
        fields.push_back({{.name = "First IDs lacking"}, [&](const datafile::EventTable& table) {
                              std::string ids;
                              for (const std::size_t event : first_lacking(events, table, 2)) {
                                  ids += (ids.empty() ? "" : " ") + events.id_text(event);
                              }
                              return ids.empty() ? table::Cell() : table::Cell(ids);
                          }});
        if (!filled.empty()) add_rows(fields, filled);
        if (empty > 0) text_ += fmt::format("  and {} without rows\n", count_of(empty, "table"));
    }

    void add_graphs(const datafile::Graphs& graphs) {
        add_heading("Graphs",
                    fmt::format("{}, with {} and {}", format_count(graphs.all.size()),
                                count_of(graphs.hits.sum(), "hit"), count_of(graphs.edges.sum(), "edge")));
        add_distribution("Size of a graph", graphs.bytes, Unit::bytes);
        add_distribution("Hits in a graph", graphs.hits, Unit::count);
        add_distribution("Edges in a graph", graphs.edges, Unit::count);
        add_graph_list("Largest graphs", graphs, graphs.largest);
        add_graph_list("Outliers by size", graphs, graphs.outliers);
        add_graph_list("Graphs with empty edge arrays", graphs, graphs.with_empty_edges);
    }

    void add_graph_list(std::string_view title, const datafile::Graphs& graphs,
                        const std::vector<std::size_t>& chosen) {
        std::vector<datafile::Graph> shown;
        for (std::size_t i = 0; i < std::min(top_, chosen.size()); ++i)
            shown.push_back(graphs.all[chosen[i]]);
        auto fields = datafile::graph_fields();
        std::erase_if(fields, [&](const auto& field) {
            return field.column.name == "label_rows" ||
                   (field.column.name == "empty_edge_arrays" && &chosen != &graphs.with_empty_edges);
        });
        add_table(title, fields, shown);
        if (chosen.size() > top_)
            text_ += fmt::format("  and {} more; --top or --graphs lists them\n",
                                 format_count(chosen.size() - top_));
    }

    void add_advice(const std::vector<datafile::ChunkAdvice>& all) {
        if (!all.empty()) add_heading("Chunking");
        for (const datafile::ChunkAdvice& advice : all) {
            text_ += fmt::format(
                "  {} in {}, such as {}\n    {}\n", options_.terminal.paint(advice.code, Tone::caution),
                count_of(advice.datasets, "dataset"), printable(advice.example), advice.message);
        }
    }

    void add_verdict(const datafile::FileStats& stats) {
        if (!stats.findings.empty()) {
            add_heading(count_of(stats.findings.size(), "finding"), {}, Tone::bad);
            auto fields = datafile::finding_fields();
            std::erase_if(fields, [](const auto& field) {
                return field.column.name == "table" || field.column.name == "message";
            });
            add_rows(fields, stats.findings);
        } else if (stats.events && stats.events->keys_checked) {
            add_heading("Key checks passed", {}, Tone::good);
        }
        if (stats.events && !stats.events->keys_checked)
            add_heading("Keys were trusted, not checked", {}, Tone::caution);
    }

    std::size_t top_;
    const table::WriterOptions& options_;
    std::string text_;
};

}  // namespace

std::string describe_balance(const datafile::Split& split) {
    return fmt::format(
        "largest rank {}{}", format_bytes(static_cast<double>(split.max_bytes)),
        split.imbalance ? fmt::format(", {} above the mean", format_percent(*split.imbalance - 1)) : "");
}

std::string stat_text(const datafile::FileStats& stats, std::size_t top,
                      const table::WriterOptions& options) {
    return StatText(top, options).write(stats);
}

}  // namespace sextant::render
