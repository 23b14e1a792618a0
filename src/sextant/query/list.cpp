#include "sextant/query/list.hpp"

#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/input/profile_search.hpp"

namespace sextant::query {

ListResult list_profiles(const ListRequest& request, const Context& context) {
    const input::ProfileLocator locator = input::locate_profiles(request.arguments);
    const std::vector<profile::JobFiles> jobs = find_profiles(locator, context);
    ListResult result;
    for (const profile::JobFiles& files : jobs) {
        result.files.insert(result.files.end(), files.paths.begin(), files.paths.end());
        try {
            for (InventoryEntry& entry : inventory_of(open_profile(files, context))) {
                if (!locator.step || entry.step == locator.step->name())
                    result.entries.push_back(std::move(entry));
            }
        } catch (const Error& error) {
            if (jobs.size() == 1) throw;
            context.diagnostics.damage(error.what());
        }
    }
    if (locator.step && result.entries.empty())
        throw Error("job " + locator.id + " has no step " + locator.step->name());
    return result;
}

void write_list(const ListResult& result, const table::OpenTable& open) {
    std::vector<InventoryRow> rows;
    for (const InventoryEntry& entry : result.entries) {
        if (!entry.fields) {
            rows.push_back({&entry});
            continue;
        }
        for (const profile::Field& field : *entry.fields) rows.push_back({&entry, &field});
    }
    auto columns = inventory_entry_columns();
    for (auto& column : inventory_field_columns()) columns.push_back(std::move(column));
    write_table(open, columns, rows);
}

}  // namespace sextant::query
