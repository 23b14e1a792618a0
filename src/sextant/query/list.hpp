#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/query/inventory.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::query {

struct ListRequest {
    std::vector<std::string> arguments;  ///< "[ID[.STEP]] INPUT..."
};

struct ListResult {
    std::vector<InventoryEntry> entries;
    std::vector<std::string> files;  ///< All that were read.
};

ListResult list_profiles(const ListRequest& request, const Context& context);

/// One table for programs, with a row for each field of each entry.
void write_list(const ListResult& result, const table::OpenTable& open);

}  // namespace sextant::query
