#include "sextant/render/html/stat_page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/datafile/tables.hpp"
#include "sextant/render/html/trimmed_table.hpp"
#include "sextant/render/terminal/stat_screen.hpp"

namespace sextant::render {
namespace {

using datafile::FileStats;
using table::Unit;

constexpr std::size_t max_page_bins = 16;
constexpr std::size_t max_file_notices = 50;
constexpr std::size_t max_rank_bars = 64;

std::string whole_bytes(std::uint64_t bytes) {
    return format_bytes(static_cast<double>(bytes));
}

std::string code_as_words(std::string code) {
    std::replace(code.begin(), code.end(), '_', ' ');
    if (!code.empty() && code.front() >= 'a' && code.front() <= 'z') code.front() -= 'a' - 'A';
    return code;
}

std::vector<Tile> file_tiles(const FileStats& stats) {
    const auto& total = stats.total();
    const auto compression = total.compression();
    std::vector<Tile> tiles{
        {"File", whole_bytes(stats.file_bytes),
         stats.linked_files.empty() ? "on disk"
                                    : "and " + whole_bytes(stats.linked_file_bytes) + " in linked files"},
        {"Data", whole_bytes(total.logical_bytes), "once read into memory"},
        {"Stored", whole_bytes(total.stored_bytes),
         compression ? "compression " + format_number(*compression) + "x" : ""},
        {"Datasets", format_count(total.datasets),
         "in " + count_of(stats.groups.size() - 1, "group") + " and the root"},
    };
    if (stats.events) {
        tiles.push_back({"Events", format_count(stats.events->count()),
                         format_count(stats.events->non_empty_bytes.sorted().size()) + " with data"});
    }
    if (stats.graphs)
        tiles.push_back(
            {"Graphs", format_count(stats.graphs->all.size()), count_of(stats.graphs->edges.sum(), "edge")});
    return tiles;
}

void add_file_findings(Page& page, const FileStats& stats) {
    std::vector<Notice> notices;
    const bool trusted = stats.events && !stats.events->keys_checked;
    if (trusted) {
        notices.push_back({Tone::caution, "unchecked", "Keys were trusted, not checked",
                           "Event sizes come from the stored keys. If those are wrong, so are the sizes.",
                           "Leave out --trust-keys to check them."});
    }
    const std::string prefix = stats.path + ": ";
    for (const auto& finding : stats.findings) {
        const auto text = finding.message.substr(finding.message.starts_with(prefix) ? prefix.size() : 0);
        notices.push_back({Tone::bad, "fault", code_as_words(finding.code), text});
    }
    const std::size_t left_out = notices.size() - std::min(notices.size(), max_file_notices);
    notices.resize(notices.size() - left_out);
    for (const auto& advice : stats.advice) {
        notices.push_back({Tone::faint, "advice", code_as_words(advice.code),
                           advice.datasets == 1
                               ? fmt::format("In {}.", advice.example)
                               : fmt::format("In {}, of which the largest is {}.",
                                             count_of(advice.datasets, "dataset"), advice.example),
                           advice.message});
    }
    page.section("Findings");
    if (stats.findings.empty() && !trusted) {
        page.paragraph(
            stats.events ? "No faults were found in its structure, links or event keys."
                         : "No faults were found in its structure or links. It has no event keys to check.");
    }
    page.notices(notices);
    if (left_out > 0)
        page.paragraph(fmt::format("And {}; --format json lists all.", count_of(left_out, "more fault")));
}

void add_distribution(Page& page, std::string_view title, const datafile::Distribution& values, Unit unit) {
    if (values.empty()) return;
    const auto text = [unit](auto value) { return format_quantity(static_cast<double>(value), unit); };
    BarChart chart{fmt::format("{}: least {}, median {}, most {}", title, text(values.min()),
                               text(values.median()), text(values.max())),
                   Unit::count};
    const auto bins = values.histogram(max_page_bins);
    for (std::size_t bin = 0; bin < bins.counts.size(); ++bin) {
        chart.bars.push_back({text(bins.first + bin * bins.width) + (bins.width > 1 ? "+" : ""),
                              {static_cast<double>(bins.counts[bin])},
                              format_count(bins.counts[bin])});
    }
    page.histogram(chart);
}

void add_largest(Page& page, const char* title, const std::vector<datafile::NamedSizes>& largest) {
    BarChart chart{title, Unit::bytes, {"stored", "saved by compression or never written"}};
    for (const auto& [path, sizes] : largest) {
        const auto stored = static_cast<double>(std::min(sizes.stored_bytes, sizes.logical_bytes));
        std::string text = whole_bytes(sizes.logical_bytes);
        if (format_bytes(stored) != text) text += fmt::format(" ({} stored)", format_bytes(stored));
        chart.bars.push_back({path, {stored, static_cast<double>(sizes.logical_bytes) - stored}, text});
    }
    if (!chart.bars.empty()) page.bars(chart);
}

void add_partition(Page& page, const datafile::Events& events, const datafile::Partition& partition) {
    const auto& ranks = partition.best.ranks;
    page.section("Partition");
    page.paragraph(fmt::format("The best split over {}: {}. An even split by event count: {}.",
                               count_of(ranks.size(), "rank"), describe_balance(partition.best),
                               describe_balance(partition.even)));
    if (ranks.size() <= max_rank_bars) {
        BarChart chart{"Data for each rank in the best split", Unit::bytes};
        for (const auto& share : ranks)
            chart.bars.push_back({fmt::format("rank {}", share.rank), {static_cast<double>(share.bytes)}});
        page.bars(chart);
    }
    add_trimmed_table(page, "Events of each rank", datafile::rank_fields(events), ranks, "--format csv");
}

void add_events(Page& page, const datafile::Events& events) {
    page.section("Events");
    add_distribution(page, "Size of events with data", events.non_empty_bytes, Unit::bytes);
    BarChart largest{"Largest events", Unit::bytes};
    for (const auto event : events.largest)
        largest.bars.push_back({events.id_text(event), {static_cast<double>(events.bytes[event])}});
    if (!largest.bars.empty()) page.bars(largest);
    add_trimmed_table(page, "Tables", datafile::event_table_fields(events), events.tables, "--format json");
    if (events.partition) add_partition(page, events, *events.partition);
}

void add_graphs(Page& page, const datafile::Graphs& graphs) {
    page.section("Graphs");
    add_distribution(page, "Size of graphs", graphs.bytes, Unit::bytes);
    add_distribution(page, "Edges in a graph", graphs.edges, Unit::count);
    add_distribution(page, "Hits in a graph", graphs.hits, Unit::count);
    const auto add_list = [&](const char* caption, const std::vector<std::size_t>& chosen) {
        table::Fields<std::size_t> fields;
        for (const auto& field : datafile::graph_fields())
            fields.push_back(
                {field.column, [&, get = field.get](std::size_t row) { return get(graphs.all[row]); }});
        add_trimmed_table(page, caption, std::move(fields), chosen, "--graphs");
    };
    add_list("Largest graphs", graphs.largest);
    add_list("Outliers by size", graphs.outliers);
    add_list("Graphs with empty edge arrays", graphs.with_empty_edges);
    if (graphs.outliers.empty()) page.paragraph("No graph is an outlier by size.");
    if (graphs.with_empty_edges.empty()) page.paragraph("No graph has an empty edge array.");
}

}  // namespace

std::string stat_page(const FileStats& stats, Sources sources) {
    // The file's faults were reported as damage, but here they are the findings.
    sources.skipped = {};
    sources.inputs = stats.linked_files;
    sources.inputs.push_back(stats.path);
    Page page(stats.path.substr(stats.path.rfind('/') + 1),
              "What is in this HDF5 file, and whether it has faults.", sources);
    page.tiles(file_tiles(stats));
    add_file_findings(page, stats);
    page.section("Sizes");
    add_largest(page, "Largest groups", stats.largest_groups);
    add_largest(page, "Largest datasets", stats.largest_datasets);
    if (stats.group_bytes.sorted().size() > stats.largest_groups.size()) {
        add_distribution(page, "Size of groups in the root", stats.group_bytes, Unit::bytes);
    }
    if (stats.events) add_events(page, *stats.events);
    if (stats.graphs) add_graphs(page, *stats.graphs);
    return page.finish();
}

}  // namespace sextant::render
