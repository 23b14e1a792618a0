#pragma once

#include <bitset>
#include <functional>
#include <string>

#include "sextant/import/export/archive.hpp"
#include "sextant/store/export/schema.hpp"

namespace sextant::store {

using TableSet = std::bitset<all_tables.size()>;
using AppendRows = std::function<void(Table, table::PackedRows&)>;

/// Makes up for the tables that a part lacks, because it is of an older schema or because they were deleted.
/// Gives the rows of those that can be rebuilt now, and the part's ledger anew, which marks the jobs that
/// have more to be worked out. Says what was deleted.
void mend_part(archive::Archive& archive, const std::string& part, TableSet missing, const AppendRows& append,
               Diagnostics& diagnostics);

}  // namespace sextant::store
