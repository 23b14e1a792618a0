#include <fmt/format.h>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/legacy_profile/trees.hpp"
#include "sextant/import/slurm_profile/fields.hpp"
#include "sextant/import/slurm_profile/layout.hpp"

namespace sextant::profile {
namespace {

SeriesKind kind_of_legacy(const legacy::RowType& type) {
    if (type.name == "Task") return SeriesKind::tasks;
    if (type.name == "Lustre") return SeriesKind::filesystem;
    return type.name == "Energy" ? SeriesKind::energy : SeriesKind::network;
}

/// A series reads exactly as the table that an upgrade would write for it.
void add_as_current(StoredNode& node, const legacy::Series& stored, Instant origin, const Context& context) {
    const hdf5::TreeTable first_row = legacy::to_current_table(stored, origin);
    Series series{.kind = kind_of_legacy(*stored.type), .name = stored.is_task() ? "Tasks" : first_row.name};
    if (const auto rank = stored.is_task() ? parse_integer(first_row.name) : std::nullopt)
        series.labels.push_back({rank_label, *rank});
    series.fields = shared_fields(series.kind, first_row.type);
    series.rows = stored.stored_rows;
    node.node.series.push_back(std::move(series));
    StoredTable& place = node.tables.emplace_back(StoredTable{.holds_amounts = true});
    place.dataset.object = stored.group;
    place.load = [stored, origin, context](hdf5::File& file, RawTable& table) {
        legacy::Series whole = stored;
        legacy::read_rows(file, whole, context);
        table.cells = whole.rows.empty() ? hdf5::Bytes() : legacy::to_current_table(whole, origin).rows;
    };
}

StoredNode present_as_current(const legacy::Node& stored, const Context& context) {
    StoredNode presented{{.name = stored.name}};
    Node& node = presented.node;
    if (const std::int64_t tasks = legacy::count_tasks(stored); is_plausible_count(tasks)) node.tasks = tasks;
    const std::int64_t cpus = stored.tasks.empty() ? 0 : stored.tasks.front().cpus.value_or(0);
    if (cpus > 0 && is_plausible_count(cpus)) node.cpus_per_task = cpus;
    const Instant origin = legacy::first_sample_time(stored);
    for (const legacy::Series& series : stored.series) {
        if (!series.rows.empty()) add_as_current(presented, series, origin, context);
    }
    return presented;
}

}  // namespace

std::optional<FileContent> read_legacy_layout(hdf5::File& file, const Context& context) {
    if (!legacy::is_legacy(file)) return std::nullopt;
    const auto places = legacy::find_nodes(file);
    const bool merged = !places.empty() && !places.back().step.empty();
    FileContent content{std::make_shared<ProfileFile>(file, merged)};
    for (const legacy::NodePlace& place : places) {
        const auto id = merged ? StepId::parse(place.step) : StepId{StepId::Kind::numbered};
        if (!id) {
            context.diagnostics.damage(
                fmt::format("{}: {}: skipped: it is not in a step", file.path(), place.group.path));
            continue;
        }
        if (content.steps.empty() || content.steps.back().id != *id)
            content.steps.push_back({*id, place.step});
        try {
            const legacy::Node stored = legacy::read_node(file, place, context, legacy::Extent::first_row);
            content.add(content.steps.back(), present_as_current(stored, context));
        } catch (const hdf5::FileError& error) {
            if (!merged) throw;
            context.diagnostics.damage(error.what());
            content.gaps.push_back({id, place.node, "its data is damaged"});
        }
    }
    return content;
}

}  // namespace sextant::profile
