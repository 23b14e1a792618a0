#include "sextant/query/inventory.hpp"

#include <algorithm>

#include "sextant/model/hostlist.hpp"

namespace sextant::query {
namespace {

bool same_field_names(const profile::FieldList& first, const profile::FieldList& second) {
    return &first == &second ||
           std::ranges::equal(first, second, {}, &profile::Field::name, &profile::Field::name);
}

void add_step(const std::string& job, const profile::Step& step, std::vector<InventoryEntry>& inventory) {
    struct Group {
        InventoryEntry entry;
        std::vector<std::string> hosts;
    };
    std::vector<Group> groups;
    const auto group_for = [&](const profile::Node& node, const profile::Series* series) -> InventoryEntry& {
        const std::string_view kind = series == nullptr ? "" : series->kind_name();
        auto group = std::ranges::find_if(groups, [&](const Group& one) {
            return one.entry.series == kind &&
                   (series == nullptr || same_field_names(*one.entry.fields, *series->fields));
        });
        if (group == groups.end()) {
            group = groups.insert(group, {{.job = job, .step = step.id.name(), .series = std::string(kind)}});
            if (series != nullptr) group->entry.fields = series->fields;
        }
        if (group->hosts.empty() || group->hosts.back() != node.name) group->hosts.push_back(node.name);
        return group->entry;
    };
    for (const profile::Node& node : step.nodes) {
        if (node.series.empty()) group_for(node, nullptr);
        for (const profile::Series& series : node.series) {
            InventoryEntry& entry = group_for(node, &series);
            ++entry.tables;
            entry.samples += series.rows;
        }
    }
    for (Group& group : groups) {
        group.entry.node_count = group.hosts.size();
        group.entry.nodes = compress_hosts(std::move(group.hosts));
        inventory.push_back(std::move(group.entry));
    }
}

}  // namespace

std::vector<InventoryEntry> inventory_of(const profile::Profile& profile) {
    std::vector<InventoryEntry> inventory;
    for (const profile::Step& step : profile.steps) add_step(profile.job_id, step, inventory);
    return inventory;
}

table::Fields<InventoryRow> inventory_entry_columns() {
    using table::Type, table::Unit;
    using Row = const InventoryRow&;
    return {
        {{"job", Type::text, Unit::none, "Raw id, from the file's name"},
         [](Row row) { return table::unless_empty(row.entry->job); }},
        {profile::step_column(), [](Row row) { return row.entry->step; }},
        {{"nodes", Type::text, Unit::none, "Host list"}, [](Row row) { return row.entry->nodes; }},
        {{"node_count", Type::integer, Unit::count, "Nodes in that list"},
         [](Row row) { return row.entry->node_count; }},
        {{"series", Type::text, Unit::none, "Unknown if nothing was recorded"},
         [](Row row) { return table::unless_empty(row.entry->series); }},
        {{"tables", Type::integer, Unit::count, "One for each task or node"},
         [](Row row) { return row.entry->tables; }},
        {{"samples", Type::integer, Unit::count, "Rows in all tables"},
         [](Row row) { return row.entry->samples; }},
    };
}

table::Fields<InventoryRow> inventory_field_columns() {
    const auto text = [](const char* name, const char* meaning,
                         std::string_view (*get)(const profile::Field&)) {
        return table::Field<InventoryRow>{
            {name, table::Type::text, table::Unit::none, meaning}, [get](const InventoryRow& row) {
                return row.field == nullptr ? table::Cell() : table::unless_empty(get(*row.field));
            }};
    };
    using View = std::string_view;
    return {
        text("field", "As stored", [](const profile::Field& field) -> View { return field.name; }),
        text("unit", "As stored", [](const profile::Field& field) -> View { return field.stored_unit; }),
        text("kind", "How it is totalled", [](const profile::Field& field) { return name_of(field.kind); }),
        text("column", "Its name in extracts, in base units",
             [](const profile::Field& field) -> View { return field.key; }),
        text("meaning", "What it measures",
             [](const profile::Field& field) -> View { return field.meaning; }),
    };
}

}  // namespace sextant::query
