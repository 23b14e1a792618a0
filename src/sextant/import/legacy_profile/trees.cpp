#include "sextant/import/legacy_profile/trees.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <set>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/slurm_profile/layout.hpp"
#include "sextant/import/slurm_profile/table_builder.hpp"

namespace sextant::profile::legacy {
namespace {

template <typename Value>
void add_if_known(hdf5::Tree& group, std::string name, const std::optional<Value>& value) {
    if (value) group.attributes.push_back({std::move(name), *value});
}

hdf5::Tree named_group(std::string name) {
    hdf5::Tree group;
    group.name = std::move(name);
    return group;
}

/// The members in the current layout's order.
std::vector<std::size_t> current_order(const Series& series) {
    if (series.type->name == "Network") return {0, 2, 1, 3};
    if (series.type->name == "Energy") {
        // Slurm's collectors wrote a frequency of 1 for want of a measurement.
        if (series.rows.front().values[1] <= 1) return {0};
    }
    std::vector<std::size_t> order;
    while (order.size() < series.type->members.size()) order.push_back(order.size());
    return order;
}

hdf5::TreeTable samples_table(const Series& series, const Zone& zone) {
    TableBuilder table;
    table.add_text_column("Date_Time", clock_bytes);
    table.add_column("Time", false);
    for (const Member& member : series.type->members) table.add_column(std::string(member.name), member.real);
    for (std::size_t row = 0; row < series.rows.size(); ++row) {
        table.put_text(series.clock(row, zone));
        table.put_seconds(series.rows[row].elapsed);
        for (std::size_t at = 0; at < series.type->members.size(); ++at)
            table.put(series.rows[row].values[at]);
    }
    hdf5::TreeTable result = table.finish(series.name + " Data");
    result.attributes.push_back({std::string(start_attribute), series.start});
    return result;
}

hdf5::TreeTable totals_table(const Series& series, const Zone& zone) {
    TableBuilder table;
    table.add_text_column("Start Time", clock_bytes);
    table.add_column("Elapsed Time", false);
    for (const Member& member : series.type->members) {
        for (std::string name : {"Min ", "Ave ", "Max ", "Total "}) {
            table.add_column(name.append(member.totals_name), member.real);
        }
    }
    table.put_text(series.clock(0, zone));
    table.put_seconds(series.rows.back().elapsed);
    for (std::size_t member = 0; member < series.type->members.size(); ++member) {
        const Totals totals = totals_of(series, member);
        for (const double value : {totals.minimum, totals.mean, totals.maximum, totals.total})
            table.put(value);
    }
    return table.finish(series.name + " Data");
}

hdf5::Tree series_group(const Series& series, std::string subtype, hdf5::TreeTable table) {
    hdf5::Tree group = named_group(series.name);
    group.attributes = {{"Data Type", std::string(series.type->name)}, {"Subdata Type", std::move(subtype)}};
    group.tables.push_back(std::move(table));
    return group;
}

}  // namespace

hdf5::TreeTable to_current_table(const Series& series, Instant origin) {
    const std::vector<std::size_t> order = current_order(series);
    const auto& members = series.type->members;
    TableBuilder table;
    table.add_column("ElapsedTime", false);
    table.add_column("EpochTime", false);
    for (const std::size_t member : order) {
        const bool real = members[member].real || members[member].role == Role::differenced;
        table.add_column(std::string(members[member].current_name), real);
    }
    const Row* before = &series.rows.front();
    for (const Row& row : series.rows) {
        table.put_seconds(series.start + row.elapsed - origin);
        table.put_seconds(series.start + row.elapsed);
        for (const std::size_t member : order) {
            table.put(row.values[member] -
                      (members[member].role == Role::rebased ? before->values[member] : 0));
        }
        before = &row;
    }
    if (series.is_task()) return table.finish(series.name.substr(series.name.find('_') + 1));
    return table.finish(series.type->name == "Lustre" ? "Filesystem" : series.name);
}

std::int64_t count_tasks(const Node& node) {
    if (node.task_count) return *node.task_count;
    std::set<std::string_view> names;
    for (const Task& task : node.tasks) names.insert(task.name);
    for (const Series& series : node.series) {
        if (series.is_task()) names.insert(series.name);
    }
    return static_cast<std::int64_t>(names.size());
}

Instant first_sample_time(const Node& node) {
    Instant first = std::numeric_limits<Instant>::max();
    for (const Series& series : node.series) {
        if (!series.rows.empty()) first = std::min(first, series.start + series.rows.front().elapsed);
    }
    return first;
}

hdf5::Tree to_current_layout(const Node& node) {
    hdf5::Tree group = named_group(node.name);
    group.attributes = {{"Node Name", node.name}, {"Number of Tasks", count_tasks(node)}};
    group.attributes.push_back({std::string(upgraded_attribute), std::int64_t{1}});
    if (node.start_time) group.attributes.push_back({"Start Time", std::string(trim(*node.start_time))});
    if (!node.tasks.empty()) add_if_known(group, "CPUs per Task", node.tasks.front().cpus);

    const Instant origin = first_sample_time(node);
    hdf5::Tree tasks = named_group("Tasks");
    for (const Series& series : node.series) {
        if (!series.rows.empty())
            (series.is_task() ? tasks : group).tables.push_back(to_current_table(series, origin));
    }
    if (!tasks.tables.empty()) group.groups.push_back(std::move(tasks));
    hdf5::sort_tree(group);
    return group;
}

hdf5::Tree to_job_node(const Node& node, const Zone& zone) {
    hdf5::Tree group = named_group(node.name);
    group.attributes = {{"Node Name", node.name}};
    add_if_known(group, "Start Time", node.start_time);
    group.groups = {named_group("Time Series"), named_group("Totals")};
    for (const Series& series : node.series) {
        if (series.rows.empty()) continue;
        group.groups[0].groups.push_back(series_group(series, "Series", samples_table(series, zone)));
        group.groups[1].groups.push_back(series_group(series, "Summary", totals_table(series, zone)));
    }
    return group;
}

std::vector<hdf5::Tree> to_task_index(const Node& node) {
    std::vector<hdf5::Tree> index;
    for (const Task& task : node.tasks) {
        hdf5::Tree& entry = index.emplace_back(named_group(task.name));
        add_if_known(entry, "CPUs per Task", task.cpus);
        entry.attributes.push_back({"Node Name", node.name});
        add_if_known(entry, "Task Id", task.id);
    }
    return index;
}

}  // namespace sextant::profile::legacy
