#pragma once

#include <vector>

#include "sextant/import/export/tables.hpp"
#include "sextant/table/packed.hpp"

namespace sextant::store {

using archive::Table;

const table::Schema& schema_of(Table table);

/// Some rows of each table.
class Rows {
public:
    Rows();
    table::PackedRows& operator[](Table table) { return tables_[index_of(table)]; }

private:
    std::vector<table::PackedRows> tables_;
};

}  // namespace sextant::store
