#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/datafile/model.hpp"

// A graph is a group of arrays (pynuml until 2022) or one compound value (later pynuml, NuGraph 1 and 2), at
// any depth. Only shapes are read. Its edges are the second dimension of each edge_index* array. Its hits are
// the rows of `x` or `x_PLANE`, once for each plane or for NuGraph's `hit` store; predictions such as
// x_semantic, space points and the event's node add none. An outlier has more bytes than the upper quartile
// plus three times the range between the quartiles.
namespace sextant::datafile {

/// Recognises a graph by the names and shapes of its arrays: a group's datasets or a compound's members.
class GraphShape {
public:
    /// `name` may carry its store: "hit/x".
    void add(std::string_view name, const hdf5::Shape& shape, std::uint64_t bytes);
    /// Nothing unless there were edge arrays, or features under a name such as r7004_sr1_evt2.
    std::optional<Graph> finish(const hdf5::Object& object);

private:
    /// An array named `x` or `x_*`.
    struct Features {
        std::string store;
        std::string suffix;  ///< After the last underscore: a plane, or what a model predicted.
        std::uint64_t rows = 0;
    };

    [[nodiscard]] std::uint64_t count_hits();

    Graph graph_;
    std::vector<Features> features_;
    bool has_edges_ = false;
};

/// Every shape is in the compound's type, so no values are read.
std::optional<Graph> compound_graph(const hdf5::Dataset& dataset);

/// Fills in all that follows from `graphs.all`.
void summarise_graphs(Graphs& graphs, std::size_t top);

}  // namespace sextant::datafile
