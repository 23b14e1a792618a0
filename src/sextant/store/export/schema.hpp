#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "sextant/table/column.hpp"

namespace sextant::store {

/// A column is never removed, renamed or given another meaning. Adding one needs no new version: from version
/// 2 on, the stores add the columns that an export lacks, and lose none. tests/data/export holds an export of
/// every release.
inline constexpr std::int64_t schema_version = 2;

enum class Table { jobs, steps, samples, findings, ledger };
inline constexpr std::array all_tables{Table::jobs, Table::steps, Table::samples, Table::findings,
                                       Table::ledger};
inline constexpr std::size_t table_count = all_tables.size();

constexpr std::size_t index_of(Table table) {
    return static_cast<std::size_t>(table);
}

/// "jobs"; the ledger is "_ledger", which Spark and pandas pass over.
std::string name_of(Table table);

/// The first column is always job_key.
const table::Schema& schema_of(Table table);

}  // namespace sextant::store
