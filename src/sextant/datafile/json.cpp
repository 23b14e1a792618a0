#include "sextant/datafile/json.hpp"

#include "sextant/datafile/tables.hpp"

namespace sextant::datafile {
namespace {

using table::JsonBuilder;

void add_distribution(JsonBuilder& json, std::string_view name, const Distribution& values) {
    constexpr std::size_t max_bins = 32;
    json.key(name).begin_object();
    if (values.empty()) {
        json.member("min", {}).member("median", {}).member("max", {});
    } else {
        // A whole median stays an integer, which is exact past 2^53.
        const std::uint64_t gap = values.median_high() - values.median_low();
        const auto median =
            gap % 2 == 0 ? table::Cell(values.median_low() + gap / 2) : table::Cell(values.median());
        json.member("min", values.min()).member("median", median).member("max", values.max());
    }
    const Histogram histogram = values.histogram(max_bins);
    json.member("sum", values.sum()).key("histogram").begin_object();
    json.member("first", histogram.first).member("width", histogram.width).key("counts").begin_array();
    for (const std::uint64_t count : histogram.counts) json.value(count);
    json.end_array().end_object().end_object();
}

void add_split(JsonBuilder& json, const Events& events, const Split& split) {
    json.member("max_bytes", split.max_bytes).member("imbalance", split.imbalance);
    json.key("ranks").records(rank_fields(events), split.ranks);
}

void add_events(JsonBuilder& json, const Events& events) {
    constexpr std::size_t max_lacking_named = 20;
    json.begin_object().member("id_dataset", events.id_dataset);
    json.key("keys_checked").value(events.keys_checked, table::Type::boolean);
    json.member("count", events.count()).member("non_empty", events.non_empty_bytes.sorted().size());
    add_distribution(json, "bytes", events.non_empty_bytes);
    json.key("largest").records(event_fields(events), events.largest);
    json.key("tables").begin_array();
    const auto table_fields = event_table_fields(events);
    for (const EventTable& table : events.tables) {
        json.begin_object().members(table_fields, table).key("first_lacking").begin_array();
        for (const std::size_t event : first_lacking(events, table, max_lacking_named))
            json.value(events.id_text(event));
        json.end_array().end_object();
    }
    json.end_array().end_object();
}

void add_graph_list(JsonBuilder& json, std::string_view name, const Graphs& graphs,
                    const std::vector<std::size_t>& chosen) {
    const auto fields = graph_fields();
    json.key(name).begin_array();
    for (const std::size_t index : chosen)
        json.begin_object().members(fields, graphs.all[index]).end_object();
    json.end_array();
}

void add_graphs(JsonBuilder& json, const Graphs& graphs) {
    json.begin_object().member("count", graphs.all.size());
    add_distribution(json, "bytes", graphs.bytes);
    add_distribution(json, "edges", graphs.edges);
    add_distribution(json, "hits", graphs.hits);
    add_graph_list(json, "largest", graphs, graphs.largest);
    add_graph_list(json, "outliers", graphs, graphs.outliers);
    add_graph_list(json, "with_empty_edges", graphs, graphs.with_empty_edges);
    json.end_object();
}

}  // namespace

void add_json(JsonBuilder& json, const FileStats& stats) {
    json.begin_object().members(file_fields(), stats).key("linked_files").begin_array();
    for (const std::string& path : stats.linked_files) json.value(path);
    json.end_array();
    add_distribution(json, "group_bytes", stats.group_bytes);
    json.key("largest_groups").records(size_fields(), stats.largest_groups);
    json.key("largest_datasets").records(size_fields(), stats.largest_datasets);
    json.key("findings").records(finding_fields(), stats.findings);
    json.key("advice").records(advice_fields(), stats.advice);
    if (stats.events) {
        add_events(json.key("events"), *stats.events);
    } else {
        json.member("events", {});
    }
    if (stats.graphs) {
        add_graphs(json.key("graphs"), *stats.graphs);
    } else {
        json.member("graphs", {});
    }
    if (stats.events && stats.events->partition) {
        add_split(json.key("partition").begin_object(), *stats.events, stats.events->partition->best);
        add_split(json.key("even_split").begin_object(), *stats.events, stats.events->partition->even);
        json.end_object().end_object();
    }
    json.end_object();
}

}  // namespace sextant::datafile
