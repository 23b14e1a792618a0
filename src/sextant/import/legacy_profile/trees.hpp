#pragma once

#include <vector>

#include "sextant/hdf5/tree.hpp"
#include "sextant/import/legacy_profile/reader.hpp"

// The groups that a legacy node becomes in a job file of either layout.
namespace sextant::profile::legacy {

std::int64_t count_tasks(const Node& node);
Instant first_sample_time(const Node& node);

/// A series that has rows, as a table of the current layout in this machine's byte order.
/// Lustre's running totals become the amount of each interval.
hdf5::TreeTable to_current_table(const Series& series, Instant origin);

/// The node's group in the layout of 15.08 and later. Elapsed times count from the node's first sample.
/// Task_3 becomes Tasks/3 and Lustre becomes Filesystem, and the node gains the attribute "Upgraded".
hdf5::Tree to_current_layout(const Node& node);

/// The node's group in a legacy job file, with its "Time Series" and "Totals".
hdf5::Tree to_job_node(const Node& node, const Zone& zone);
/// The node's entries in its step's "Tasks" index.
std::vector<hdf5::Tree> to_task_index(const Node& node);

}  // namespace sextant::profile::legacy
