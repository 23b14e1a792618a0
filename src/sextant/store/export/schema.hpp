#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "sextant/analysis/report/recording_tables.hpp"
#include "sextant/import/export/tables.hpp"
#include "sextant/table/packed.hpp"

namespace sextant::store {

using exports::Table;

/// In the order of analysis::recording_tables.
inline constexpr auto tables_of_recordings = [] {
    std::array<Table, analysis::recording_tables.size()> tables;
    for (std::size_t index = 0; index < tables.size(); ++index)
        tables.at(index) = {exports::job_tables.size() + index, analysis::recording_tables.at(index).name};
    return tables;
}();

/// In the order in which a folder's files take their names, so the ledger is last.
inline constexpr auto all_tables = [] {
    std::array<Table, tables_of_recordings.size() + exports::job_tables.size()> tables;
    std::ranges::copy(exports::job_tables, std::ranges::copy(tables_of_recordings, tables.begin()).out);
    return tables;
}();

const table::Schema& schema_of(Table table);

/// Some rows of each table.
class Rows {
public:
    Rows();
    table::PackedRows& operator[](Table table) { return tables_[table.index]; }

private:
    std::vector<table::PackedRows> tables_;
};

}  // namespace sextant::store
