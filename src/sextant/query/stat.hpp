#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sextant/datafile/stat.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::query {

struct StatRequest {
    enum class Table { none, tree, datasets, events, graphs, ranks };

    std::vector<std::string> files;
    datafile::StatRequest options;
    Table table = Table::none;         ///< Any other takes one file.
    std::optional<std::size_t> depth;  ///< Of the tree.
    bool for_page = false;             ///< A page shows the events, whatever the table.
};

using StatVisitor = std::function<void(const datafile::FileStats&)>;

/// Reports each finding as damage. Of several files, one that cannot be read is named and passed over.
void stat_files(const StatRequest& request, const Context& context, const StatVisitor& visit);

/// Writes the table that the request names.
void write_stat_table(const datafile::FileStats& stats, const StatRequest& request,
                      const table::OpenTable& open);

}  // namespace sextant::query
