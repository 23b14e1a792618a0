#pragma once

#include <string>
#include <vector>

#include "sextant/model/profile.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::query {

/// The tables of one series in one step that have the same fields.
struct InventoryEntry {
    std::string job;
    std::string step;
    std::string nodes;  ///< A host list.
    std::size_t node_count = 0;
    std::string series;  ///< Empty for nodes that recorded nothing.
    std::size_t tables = 0;
    std::uint64_t samples = 0;
    std::shared_ptr<const profile::FieldList> fields;
};

/// What a profile holds, without reading its samples.
std::vector<InventoryEntry> inventory_of(const profile::Profile& profile);

/// One field of an entry; `field` is null for an entry that has none.
struct InventoryRow {
    const InventoryEntry* entry = nullptr;
    const profile::Field* field = nullptr;
};

table::Fields<InventoryRow> inventory_entry_columns();
table::Fields<InventoryRow> inventory_field_columns();

}  // namespace sextant::query
