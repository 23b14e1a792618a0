#include "sextant/datafile/examine.hpp"

#include "sextant/datafile/graphs.hpp"

namespace sextant::datafile {
namespace {

std::unique_ptr<Graph> on_heap(std::optional<Graph> graph) {
    return graph ? std::make_unique<Graph>(std::move(*graph)) : nullptr;
}

/// Leaves a group's content alone. An array is added to `siblings`, which may turn out to be a graph.
Examined examine_alone(hdf5::File& file, const hdf5::Object& object, bool list_datasets,
                       GraphShape& siblings) try {
    Examined result{.kind = file.kind(object)};
    if (result.kind != hdf5::ObjectKind::dataset) return result;

    const hdf5::Dataset dataset = file.dataset(object);
    result.sizes = {1, dataset.logical_bytes(), file.stored_bytes(dataset)};
    if (dataset.type->kind == hdf5::TypeClass::variable_string) {
        result.strings = dataset.elements;
        try {
            if (result.sizes.stored_bytes > 0) result.text_bytes = file.text_bytes(dataset);
        } catch (const Error& error) {
            result.text_failure = std::string(error.what()) + "; its text is not counted";
        }
    }
    result.sources = dataset.sources;
    result.waste = judge_chunks(dataset, result.sizes.stored_bytes);
    result.graph = on_heap(compound_graph(dataset));
    if (!result.graph) siblings.add(object.name(), dataset.shape, dataset.logical_bytes());
    if (list_datasets) {
        result.listing = std::make_unique<DatasetInfo>(DatasetInfo{.path = object.path,
                                                                   .type = describe(*dataset.type),
                                                                   .shape = dataset.shape,
                                                                   .max_shape = dataset.max_shape,
                                                                   .elements = dataset.elements,
                                                                   .layout = dataset.layout,
                                                                   .chunk = dataset.chunk,
                                                                   .filters = dataset.filters,
                                                                   .sizes = result.sizes});
    }
    return result;
} catch (const Error& error) {
    return {.failure = error.what()};
}

}  // namespace

Examined examine(hdf5::File& file, const hdf5::Object& object, bool list_datasets) {
    GraphShape arrays;
    Examined result = examine_alone(file, object, list_datasets, arrays);
    if (result.kind != hdf5::ObjectKind::group || !result.failure.empty()) return result;
    try {
        result.links = file.links(object);
    } catch (const Error& error) {
        return {.failure = error.what()};
    }

    constexpr std::size_t max_examined_together = 256;
    if (result.links.size() > max_examined_together) return result;
    result.members.reserve(result.links.size());
    for (const hdf5::Link& link : result.links) {
        result.members.push_back(
            link.kind == hdf5::LinkKind::hard
                ? examine_alone(file, {link.address, object.path_of(link.name)}, list_datasets, arrays)
                : Examined());
    }
    result.graph = on_heap(arrays.finish(object));
    return result;
}

}  // namespace sextant::datafile
