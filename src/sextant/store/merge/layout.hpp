#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/hdf5/tree.hpp"
#include "sextant/import/legacy_profile/reader.hpp"

// What merging needs to know of the two layouts: where node-steps lie in a source, and where they go.
namespace sextant::profile {

enum class JobLayout { current, legacy };

/// One node's part of one step, in a source.
struct NodeStep {
    std::string path;
    std::string step;  ///< As a job file spells it.
    std::string node;
    std::optional<legacy::NodePlace>
        place;                            ///< In a job file of either layout; a node-step file has only one.
    std::function<hdf5::Tree()> convert;  ///< Set for a recording, whose journals are never removed.
    std::int64_t step_nodes = 0;          ///< If the source tells.
};

/// A group, and the path of the group that it goes into.
struct PlacedTree {
    std::string parent;
    hdf5::Tree tree;

    [[nodiscard]] std::string path() const { return parent + "/" + tree.name; }
};

struct NodeStepContent {
    /// The node's group and then, in the legacy layout, its tasks' index entries.
    /// Empty if the node's group does not fit an hdf5::Tree.
    std::vector<PlacedTree> groups;
    std::string object;     ///< The node's group in the source.
    bool legacy = false;    ///< The source's layout.
    bool has_more = false;  ///< A node-step file holds something beside its node's group.
};

JobLayout layout_of(hdf5::File& file);
std::string step_path(JobLayout layout, const std::string& step);
std::string nodes_path(JobLayout layout, const std::string& step);
std::string path_in_job(JobLayout layout, const NodeStep& node_step);

/// Nothing if the file is not a job file.
std::optional<std::vector<NodeStep>> list_job_file(hdf5::File& file);
/// Whether a job file of the current layout has nothing but steps, nodes and their counts.
bool holds_only_node_steps(hdf5::File& file);
/// Each node's group and each task index entry of a job file, by path.
std::map<std::string, hdf5::Object> index_job_file(hdf5::File& file);

/// Reads a node-step as it is to stand in a job file of that layout. Throws Error.
NodeStepContent read_node_step(hdf5::File& file, const NodeStep& source, JobLayout layout,
                               const Context& context);

}  // namespace sextant::profile
