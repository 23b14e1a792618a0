#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/hdf5/file.hpp"
#include "sextant/import/legacy_profile/series.hpp"

namespace sextant::profile::legacy {

/// On a job file's series table: its first row's Unix time. Slurm's own merge kept only a local clock.
inline constexpr std::string_view start_attribute = "Start Epoch";

/// A task that ended, and so was indexed.
struct Task {
    std::string name;  ///< "Task_3"
    std::optional<std::int64_t> id;
    std::optional<std::int64_t> cpus;
};

struct Node {
    std::string name;
    std::optional<std::string> start_time;
    std::optional<std::int64_t> task_count;
    std::vector<Task> tasks;
    std::vector<Series> series;  ///< In byte order of their names.
};

/// Where one node's part of one step lies in a file.
struct NodePlace {
    std::string step;  ///< Empty in a node-step file, whose name alone says it.
    std::string node;
    hdf5::Object group;
    std::vector<Task> indexed_tasks;  ///< A job file indexes tasks apart from their nodes.
};

/// Whether this is a node-step file or a job file of Slurm 2.6 to 14.11.
bool is_legacy(hdf5::File& file);

/// Steps ascend; nodes are in byte order of their names.
std::vector<NodePlace> find_nodes(hdf5::File& file);

enum class Extent { first_row, all_rows };

/// Throws hdf5::FileError for content that Slurm cannot have written.
Node read_node(hdf5::File& file, const NodePlace& place, const Context& context,
               Extent extent = Extent::all_rows);

/// Reads the rows of a series that read_node() has found, again.
void read_rows(hdf5::File& file, Series& series, const Context& context, Extent extent = Extent::all_rows);

}  // namespace sextant::profile::legacy
