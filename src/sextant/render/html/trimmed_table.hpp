#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "sextant/base/text/strings.hpp"
#include "sextant/render/html/page.hpp"

namespace sextant::render {

/// Leaves out the columns that say nothing, and the rows that would make the page slow. `flag` lists those.
template <typename Record>
void add_trimmed_table(Page& page, std::string_view caption, table::Fields<Record> fields,
                       const std::vector<Record>& all, std::string_view flag,
                       const Zone& zone = Zone::utc()) {
    constexpr std::size_t max_rows = 2000;
    if (all.empty()) return;
    const std::span<const Record> shown(all.data(), std::min(all.size(), max_rows));
    std::erase_if(fields, [&](const auto& field) {
        return std::none_of(shown.begin(), shown.end(), [&](const Record& record) {
            const auto cell = field.get(record);
            return field.column.type == table::Type::boolean ? cell.number() == 1.0 : cell.known();
        });
    });
    page.records(caption, fields, shown, zone);
    if (shown.size() < all.size()) {
        page.paragraph(
            fmt::format("{} left out; {} lists all.", count_of(all.size() - shown.size(), "more row"), flag));
    }
}

}  // namespace sextant::render
