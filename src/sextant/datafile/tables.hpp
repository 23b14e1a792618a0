#pragma once

#include <string>
#include <vector>

#include "sextant/datafile/model.hpp"
#include "sextant/table/fields.hpp"

// The columns of everything that `stat` prints.
namespace sextant::datafile {

/// One line of the tree of groups and datasets.
struct TreeEntry {
    std::string path;
    bool is_group = true;
    Sizes sizes;
};

/// Each group followed by its members, the largest in the file first. Needs `stats.datasets`.
std::vector<TreeEntry> size_tree(const FileStats& stats, std::size_t max_depth);

table::Fields<FileStats> file_fields();
table::Fields<NamedSizes> size_fields();
table::Fields<TreeEntry> tree_fields();
table::Fields<DatasetInfo> dataset_fields();
table::Fields<Finding> finding_fields();
table::Fields<ChunkAdvice> advice_fields();
table::Fields<Graph> graph_fields();
// These refer to `events`, which must outlive them. A record of event_fields is an event's index.
table::Fields<std::size_t> event_fields(const Events& events);
table::Fields<EventTable> event_table_fields(const Events& events);
table::Fields<RankRange> rank_fields(const Events& events);

/// The indexes of the first events for which a table has no rows.
std::vector<std::size_t> first_lacking(const Events& events, const EventTable& table, std::size_t most);

}  // namespace sextant::datafile
