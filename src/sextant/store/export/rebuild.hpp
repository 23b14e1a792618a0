#pragma once

#include <bitset>
#include <functional>
#include <string>

#include "sextant/import/export/reader.hpp"
#include "sextant/store/export/schema.hpp"

namespace sextant::store {

using TableSet = std::bitset<all_tables.size()>;
using AppendRows = std::function<void(Table, table::PackedRows&)>;

/// Rebuilds the tables that a part lacks, because it is of an older schema or because they were deleted, and
/// says which were deleted. Also rewrites the part's ledger, to mark the jobs that must be analysed again.
void rebuild_missing_tables(exports::ExportReader& reader, const std::string& part, TableSet missing,
                            const AppendRows& append, Diagnostics& diagnostics);

}  // namespace sextant::store
