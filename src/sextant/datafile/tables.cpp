#include "sextant/datafile/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace sextant::datafile {
namespace {

using table::Cell;
using table::Type;
using table::Unit;

table::Column text_column(const char* name, const char* heading, const char* meaning) {
    return {name, Type::text, Unit::none, meaning, heading};
}
table::Column count_column(const char* name, const char* heading, const char* meaning) {
    return {name, Type::integer, Unit::count, meaning, heading};
}
table::Column index_column(const char* name, const char* heading, const char* meaning) {
    return {name, Type::integer, Unit::none, meaning, heading};
}
table::Column bytes_column(const char* name, const char* heading, const char* meaning) {
    return {name, Type::integer, Unit::bytes, meaning, heading};
}

template <typename Record, typename Get>
void add_size_fields(table::Fields<Record>& fields, Get sizes) {
    fields.push_back({bytes_column("logical_bytes", "Logical", "Elements times element size"),
                      [=](const Record& record) { return sizes(record).logical_bytes; }});
    fields.push_back({bytes_column("stored_bytes", "Stored", "Space that the values take in the file"),
                      [=](const Record& record) { return sizes(record).stored_bytes; }});
    fields.push_back({{"compression", Type::real, Unit::none, "Logical over stored bytes", "Ratio"},
                      [=](const Record& record) { return sizes(record).compression(); }});
}

std::string shape_text(const hdf5::Shape& shape) {
    return fmt::format("{}", fmt::join(shape, "x"));
}

Cell dataset_shape(const DatasetInfo& dataset) {
    if (!dataset.shape.empty()) return shape_text(dataset.shape);
    return dataset.elements == 0 ? "null" : "scalar";
}

Cell filters_text(const DatasetInfo& dataset) {
    std::vector<std::string> names;
    names.reserve(dataset.filters.size());
    for (const hdf5::Filter& filter : dataset.filters) names.push_back(describe(filter));
    return table::unless_empty(fmt::format("{}", fmt::join(names, ",")));
}

Cell tables_lacking(const Events& events, std::size_t event) {
    std::string names;
    for (const EventTable& table : events.tables) {
        if (table.events_with_rows == 0 || !table.lacks(event)) continue;
        if (!names.empty()) names += ',';
        names += table.name;
    }
    return table::unless_empty(std::move(names));
}

}  // namespace

std::vector<TreeEntry> size_tree(const FileStats& stats, std::size_t max_depth) {
    // Groups and datasets are numbered together, groups first.
    const std::size_t groups = stats.groups.size();
    const auto sizes = [&](std::size_t i) -> const Sizes& {
        return i < groups ? stats.groups[i].sizes : stats.datasets[i - groups].sizes;
    };
    std::vector<std::vector<std::size_t>> members(groups);
    for (std::size_t i = 1; i < groups; ++i) members[stats.groups[i].parent].push_back(i);
    for (std::size_t i = 0; i < stats.datasets.size(); ++i)
        members[stats.datasets[i].group].push_back(groups + i);

    std::vector<TreeEntry> tree;
    for (std::vector<std::pair<std::size_t, std::size_t>> pending{{0, 0}}; !pending.empty();) {
        const auto [index, depth] = pending.back();
        pending.pop_back();
        const bool is_group = index < groups;
        tree.push_back({is_group ? stats.group_path(index) : stats.datasets[index - groups].path, is_group,
                        sizes(index)});
        if (!is_group || depth == max_depth) continue;
        std::vector<std::size_t>& below = members[index];
        std::stable_sort(below.begin(), below.end(), [&](std::size_t first, std::size_t second) {
            return std::pair(sizes(first).stored_bytes, sizes(first).logical_bytes) >
                   std::pair(sizes(second).stored_bytes, sizes(second).logical_bytes);
        });
        for (std::size_t i = below.size(); i-- > 0;) pending.emplace_back(below[i], depth + 1);
    }
    return tree;
}

std::vector<std::size_t> first_lacking(const Events& events, const EventTable& table, std::size_t most) {
    std::vector<std::size_t> lacking;
    if (table.source == EventTable::Source::none) return lacking;
    for (std::size_t event = 0; event < events.count() && lacking.size() < most; ++event) {
        if (table.lacks(event)) lacking.push_back(event);
    }
    return lacking;
}

table::Fields<FileStats> file_fields() {
    using File = const FileStats&;
    table::Fields<FileStats> fields{
        {text_column("file", "File", "The file as it was named"), [](File file) { return file.path; }},
        {bytes_column("file_bytes", "Size", "Size of the file"), [](File file) { return file.file_bytes; }},
        {bytes_column("file_with_links_bytes", "With links", "Size of the file and of each that it links to"),
         [](File file) { return file.file_bytes + file.linked_file_bytes; }},
        {count_column("groups", "Groups", "All groups but the root"),
         [](File file) { return file.groups.size() - 1; }},
        {count_column("root_groups", "Root groups", "Groups in the root"),
         [](File file) { return file.group_bytes.sorted().size(); }},
        {count_column("datasets", "Datasets", "Datasets"), [](File file) { return file.total().datasets; }},
        {count_column("named_types", "Named types", "Named datatypes"),
         [](File file) { return file.named_types; }},
        {count_column("soft_links", "Soft links", "Soft links"), [](File file) { return file.links.soft; }},
        {count_column("external_links", "External links", "Links into other files"),
         [](File file) { return file.links.external; }},
        {count_column("repeated_links", "Repeated links",
                      "Further links to an object that was already counted"),
         [](File file) { return file.links.repeated; }},
        {count_column("missing_links", "Missing links", "Links that lead nowhere"),
         [](File file) { return file.links.missing; }},
    };
    add_size_fields(fields, [](File file) { return file.total(); });
    fields.push_back({count_column("strings", "Strings", "Variable-length strings"),
                      [](File file) { return file.strings; }});
    fields.push_back({bytes_column("text_bytes", "Text", "Text in variable-length strings"),
                      [](File file) { return file.text_bytes; }});
    fields.push_back({count_column("event_count", "Events", "Rows of the event table"),
                      [](File file) { return file.events ? Cell(file.events->count()) : Cell(); }});
    fields.push_back({count_column("graph_count", "Graphs", "Graphs"),
                      [](File file) { return file.graphs ? Cell(file.graphs->all.size()) : Cell(); }});
    fields.push_back({count_column("finding_count", "Findings", "Faults found"),
                      [](File file) { return file.findings.size(); }});
    return fields;
}

table::Fields<NamedSizes> size_fields() {
    table::Fields<NamedSizes> fields{{text_column("path", "Path", "The object"), &NamedSizes::path}};
    add_size_fields(fields, [](const NamedSizes& object) { return object.sizes; });
    return fields;
}

table::Fields<TreeEntry> tree_fields() {
    using Entry = const TreeEntry&;
    table::Fields<TreeEntry> fields;
    add_size_fields(fields, [](Entry entry) { return entry.sizes; });
    fields.push_back({count_column("datasets", "Datasets", "Datasets at or beneath it"),
                      [](Entry entry) { return entry.sizes.datasets; }});
    fields.push_back({text_column("kind", "Kind", "group or dataset"),
                      [](Entry entry) { return entry.is_group ? "group" : "dataset"; }});
    fields.push_back({text_column("path", "Path", "The object"), &TreeEntry::path});
    return fields;
}

table::Fields<DatasetInfo> dataset_fields() {
    using Dataset = const DatasetInfo&;
    static constexpr std::array layouts{"compact", "contiguous", "chunked", "virtual"};
    table::Fields<DatasetInfo> fields{
        {text_column("path", "Path", "The dataset"), &DatasetInfo::path},
        {text_column("type", "Type", "Type of one element"), &DatasetInfo::type},
        {text_column("shape", "Shape", "Dimensions, scalar or null"), dataset_shape},
        {text_column("layout", "Layout", "How its values are stored"),
         [](Dataset dataset) { return layouts.at(static_cast<std::size_t>(dataset.layout)); }},
        {text_column("chunks", "Chunks", "Dimensions of a chunk"),
         [](Dataset dataset) { return table::unless_empty(shape_text(dataset.chunk)); }},
        {text_column("filters", "Filters", "Filters, in the order of writing"), filters_text},
    };
    add_size_fields(fields, [](Dataset dataset) { return dataset.sizes; });
    return fields;
}

table::Fields<Finding> finding_fields() {
    return {
        {text_column("code", "Finding", "Kind of fault"), &Finding::code},
        {text_column("table", "Table", "The table at fault"),
         [](const Finding& finding) { return table::unless_empty(finding.table); }},
        {text_column("path", "Path", "The object at fault"), &Finding::path},
        {count_column("count", "Count", "Rows, columns or objects at fault"), &Finding::count},
        {index_column("first_row", "First row", "First row at fault, from 0"), &Finding::first_row},
        {text_column("message", "Message", "The fault in words"), &Finding::message},
    };
}

table::Fields<ChunkAdvice> advice_fields() {
    return {
        {text_column("code", "Code", "Kind of waste"), &ChunkAdvice::code},
        {count_column("datasets", "Datasets", "Datasets that have it"), &ChunkAdvice::datasets},
        {text_column("example", "Example", "The largest of them"), &ChunkAdvice::example},
        {text_column("message", "Advice", "What to do"), &ChunkAdvice::message},
    };
}

table::Fields<Graph> graph_fields() {
    return {
        {text_column("name", "Graph", "Its path, without the first slash"), &Graph::name},
        {bytes_column("bytes", "Size", "Logical bytes of its arrays"), &Graph::bytes},
        {count_column("hits", "Hits", "Hits that have features"), &Graph::hits},
        {count_column("edges", "Edges", "Edges in all its edge arrays"), &Graph::edges},
        {count_column("label_rows", "Label rows", "Rows of its label arrays"), &Graph::label_rows},
        {text_column("empty_edge_arrays", "Empty edge arrays", "Edge arrays without edges"),
         [](const Graph& graph) { return table::unless_empty(graph.empty_edge_arrays); }},
    };
}

table::Fields<std::size_t> event_fields(const Events& events) {
    return {
        {index_column("index", "Index", "Row in the event table, from 0"),
         [](std::size_t event) { return event; }},
        {text_column("id", "ID", "Parts of its ID, between slashes"),
         [&](std::size_t event) { return events.id_text(event); }},
        {bytes_column("bytes", "Size", "Its rows in all tables but the event table"),
         [&](std::size_t event) { return events.bytes[event]; }},
        {text_column("missing_from", "Missing from", "Tables that have rows for other events only"),
         [&](std::size_t event) { return tables_lacking(events, event); }},
    };
}

table::Fields<EventTable> event_table_fields(const Events& events) {
    using Table = const EventTable&;
    static constexpr auto sources = std::to_array<std::string_view>({"", "ids", "seq", "seq_cnt"});
    const auto if_keyed = [](Table table, std::uint64_t value) {
        return table.source == EventTable::Source::none ? Cell() : Cell(value);
    };
    return {
        {text_column("name", "Table", "The group"), &EventTable::name},
        {text_column("source", "By", "What tied its rows to events"),
         [](Table table) { return table::unless_empty(sources.at(static_cast<std::size_t>(table.source))); }},
        {count_column("rows", "Rows", "Rows"), &EventTable::rows},
        {bytes_column("row_bytes", "Row size", "One row, without the last ID column and the keys"),
         &EventTable::row_bytes},
        {count_column("events_with_rows", "Events", "Events that have rows in it"),
         [=](Table table) { return if_keyed(table, table.events_with_rows); }},
        {count_column("events_lacking", "Lacks", "Events that have none"),
         [=, &events](Table table) { return if_keyed(table, events.count() - table.events_with_rows); }},
    };
}

table::Fields<RankRange> rank_fields(const Events& events) {
    return {
        {index_column("rank", "Rank", "From 0"), &RankRange::rank},
        {index_column("first_event", "First event", "Index of its first event"), &RankRange::first_event},
        {count_column("events", "Events", "Consecutive events that it takes"), &RankRange::events},
        {bytes_column("bytes", "Size", "Bytes of those events"), &RankRange::bytes},
        {text_column("first_id", "First ID", "ID of its first event"),
         [&](const RankRange& share) {
             return share.events == 0 ? Cell() : Cell(events.id_text(share.first_event));
         }},
    };
}

}  // namespace sextant::datafile
