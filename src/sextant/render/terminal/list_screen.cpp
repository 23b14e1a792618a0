#include "sextant/render/terminal/list_screen.hpp"

#include <set>
#include <utility>
#include <vector>

#include "sextant/table/text_writer.hpp"

namespace sextant::render {

std::string list_screen(const query::ListResult& result, const table::WriterOptions& options) {
    std::vector<query::InventoryRow> steps;
    std::vector<query::InventoryRow> fields;
    std::set<std::pair<std::string, std::string>> seen;
    for (const query::InventoryEntry& entry : result.entries) {
        steps.push_back({&entry});
        if (!entry.fields) continue;
        for (const profile::Field& field : *entry.fields) {
            if (seen.emplace(entry.series, field.name).second) fields.push_back({&entry, &field});
        }
    }
    const auto entry_columns = query::inventory_entry_columns();
    auto field_columns = query::inventory_field_columns();
    field_columns.insert(field_columns.begin(), *field_named(entry_columns, "series"));

    std::string text = render_text(schema_of(entry_columns), batch_of(entry_columns, steps), options);
    if (!fields.empty())
        text += '\n' + render_text(schema_of(field_columns), batch_of(field_columns, fields), options);
    return text;
}

}  // namespace sextant::render
