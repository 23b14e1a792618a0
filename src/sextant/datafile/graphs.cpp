#include "sextant/datafile/graphs.hpp"

#include <algorithm>
#include <tuple>

namespace sextant::datafile {
namespace {

std::vector<std::uint64_t> each_graphs(const Graphs& graphs, std::uint64_t Graph::* figure) {
    std::vector<std::uint64_t> values;
    values.reserve(graphs.all.size());
    for (const Graph& graph : graphs.all) values.push_back(graph.*figure);
    return values;
}

bool is_event_name(std::string_view name) {
    return name.starts_with('r') && name.find("_sr") != std::string_view::npos &&
           name.find("_evt") != std::string_view::npos;
}

}  // namespace

void GraphShape::add(std::string_view name, const hdf5::Shape& shape, std::uint64_t bytes) {
    graph_.bytes += bytes;
    const std::string_view role = name.substr(name.rfind('/') + 1);
    if (role.starts_with("edge_index")) {
        has_edges_ = true;
        // An empty tensor in a compound is stored as a scalar.
        const std::uint64_t edges = shape.empty() ? 0 : shape[shape.size() > 1 ? 1 : 0];
        graph_.edges += edges;
        if (edges > 0) return;
        if (!graph_.empty_edge_arrays.empty()) graph_.empty_edge_arrays += ',';
        graph_.empty_edge_arrays += name;
    } else if (shape.empty()) {
        return;
    } else if (role == "x" || role.starts_with("x_")) {
        features_.reserve(4);
        features_.push_back({std::string(name.substr(0, name.size() - role.size())),
                             std::string(role == "x" ? "" : role.substr(role.rfind('_') + 1)), shape[0]});
    } else if (role.starts_with('y')) {
        graph_.label_rows = graph_.label_rows.value_or(0) + shape[0];
    }
}

/// A model adds arrays such as `x_semantic` for the same hits, and features for nodes that are no hits.
std::uint64_t GraphShape::count_hits() {
    const bool has_hit_store =
        std::ranges::any_of(features_, [](const Features& each) { return each.store == "hit/"; });
    std::erase_if(features_, [&](const Features& each) {
        return has_hit_store ? each.store != "hit/" : each.store == "sp/" || each.store == "evt/";
    });
    std::ranges::sort(features_, {}, [](const Features& each) { return std::tie(each.store, each.suffix); });
    std::uint64_t hits = 0;
    const Features* counted = nullptr;
    for (const Features& each : features_) {
        const bool same_hits =
            counted != nullptr && counted->store == each.store &&
            (!each.store.empty() || counted->suffix.empty() || counted->suffix == each.suffix);
        if (same_hits) continue;
        hits += each.rows;
        counted = &each;
    }
    return hits;
}

std::optional<Graph> GraphShape::finish(const hdf5::Object& object) {
    if (!has_edges_ && (features_.empty() || !is_event_name(object.name()))) return std::nullopt;
    graph_.hits = count_hits();
    graph_.name = object.path == "/" ? object.path : object.path.substr(1);
    return std::move(graph_);
}

std::optional<Graph> compound_graph(const hdf5::Dataset& dataset) {
    if (dataset.type->kind != hdf5::TypeClass::compound || dataset.elements != 1) return std::nullopt;
    GraphShape shape;
    for (const hdf5::Member& member : dataset.type->members)
        shape.add(member.name, member.type.dimensions, 0);
    std::optional<Graph> graph = shape.finish(dataset.object);
    if (graph) graph->bytes = dataset.logical_bytes();
    return graph;
}

void summarise_graphs(Graphs& graphs, std::size_t top) {
    std::vector<std::uint64_t> bytes = each_graphs(graphs, &Graph::bytes);
    graphs.bytes = Distribution(bytes);
    graphs.edges = Distribution(each_graphs(graphs, &Graph::edges));
    graphs.hits = Distribution(each_graphs(graphs, &Graph::hits));
    graphs.largest = largest_indexes(bytes, top);

    const double fence = graphs.bytes.outlier_fence();
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        if (static_cast<double>(bytes[i]) <= fence) bytes[i] = 0;
        if (!graphs.all[i].empty_edge_arrays.empty()) graphs.with_empty_edges.push_back(i);
    }
    graphs.outliers = largest_indexes(bytes, bytes.size());
}

}  // namespace sextant::datafile
