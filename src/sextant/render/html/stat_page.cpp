#include "sextant/render/html/stat_page.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/render/html/page.hpp"

namespace sextant::render {
namespace {

using datafile::FileStats;
using table::Type;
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
    const std::string prefix = stats.path + ": ";
    for (const auto& finding : stats.findings) {
        const auto text = finding.message.substr(finding.message.starts_with(prefix) ? prefix.size() : 0);
        notices.push_back({Tone::bad, "fault", code_as_words(finding.code), text});
    }
    for (const auto& advice : stats.advice)
        notices.push_back({Tone::faint, "advice", code_as_words(advice.code), advice.message});
    const std::size_t count = notices.size();
    notices.resize(std::min(count, max_file_notices));
    page.section("Findings");
    if (stats.findings.empty()) page.paragraph("No faults were found.");
    page.notices(notices);
    if (count > notices.size())
        page.paragraph(fmt::format("And {} more; --format json lists all.", count - notices.size()));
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
        chart.bars.push_back({path,
                              {stored, static_cast<double>(sizes.logical_bytes) - stored},
                              whole_bytes(sizes.logical_bytes)});
    }
    if (!chart.bars.empty()) page.bars(chart);
}

void add_events(Page& page, const datafile::Events& events) {
    page.section("Events");
    add_distribution(page, "Size of events with data", events.non_empty_bytes, Unit::bytes);
    BarChart largest{"Largest events", Unit::bytes};
    for (const auto event : events.largest)
        largest.bars.push_back({events.id_text(event), {static_cast<double>(events.bytes[event])}});
    if (!largest.bars.empty()) page.bars(largest);
    if (events.partition && events.partition->best.ranks.size() <= max_rank_bars) {
        BarChart ranks{"Data for each rank in the best split", Unit::bytes};
        for (const auto& share : events.partition->best.ranks)
            ranks.bars.push_back({fmt::format("rank {}", share.rank), {static_cast<double>(share.bytes)}});
        page.bars(ranks);
    }
    using Row = const datafile::EventTable&;
    const table::Fields<datafile::EventTable> fields{
        {{"Table"}, [](Row row) { return row.name; }},
        {{"Rows", Type::integer, Unit::count}, [](Row row) { return row.rows; }},
        {{"Row size", Type::integer, Unit::bytes}, [](Row row) { return row.row_bytes; }},
        {{"Events with rows", Type::integer, Unit::count},
         [](Row row) {
             return row.source == datafile::EventTable::Source::none ? table::Cell()
                                                                     : table::Cell(row.events_with_rows);
         }},
    };
    page.records("Tables", fields, events.tables, Zone::utc());
}

void add_graphs(Page& page, const datafile::Graphs& graphs) {
    page.section("Graphs");
    add_distribution(page, "Size of graphs", graphs.bytes, Unit::bytes);
    add_distribution(page, "Edges in a graph", graphs.edges, Unit::count);
    add_distribution(page, "Hits in a graph", graphs.hits, Unit::count);
    using Row = const std::size_t&;
    const table::Fields<std::size_t> fields{
        {{"Graph"}, [&](Row row) { return graphs.all[row].name; }},
        {{"Size", Type::integer, Unit::bytes}, [&](Row row) { return graphs.all[row].bytes; }},
        {{"Edges", Type::integer, Unit::count}, [&](Row row) { return graphs.all[row].edges; }},
        {{"Hits", Type::integer, Unit::count}, [&](Row row) { return graphs.all[row].hits; }},
    };
    page.records("Largest graphs", fields, graphs.largest, Zone::utc());
}

}  // namespace

std::string stat_page(const FileStats& stats, Sources sources) {
    // The file's faults were reported as damage, but here they are the findings.
    sources.skipped = {};
    sources.inputs = stats.linked_files;
    sources.inputs.push_back(stats.path);
    Page page(stats.path.substr(stats.path.rfind('/') + 1),
              "What is in this HDF5 file, and whether it is sound.", sources);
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
