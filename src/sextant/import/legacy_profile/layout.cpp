#include <fmt/format.h>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/legacy_profile/trees.hpp"
#include "sextant/import/slurm_profile/layout.hpp"

namespace sextant::profile {
namespace {

SeriesKind kind_of_legacy(const legacy::RowType& type) {
    if (type.name == "Task") return SeriesKind::tasks;
    if (type.name == "Lustre") return SeriesKind::filesystem;
    return type.name == "Energy" ? SeriesKind::energy : SeriesKind::network;
}

/// A series reads exactly as the table that an upgrade would write for it.
Series present_as_current(const legacy::Series& stored, Instant origin, const Context& context) {
    const hdf5::TreeTable first_row = legacy::to_current_table(stored, origin);
    Series series{.kind = kind_of_legacy(*stored.type), .name = stored.is_task() ? "Tasks" : first_row.name};
    if (stored.is_task()) series.rank = parse_integer(first_row.name);
    series.fields = shared_fields(series.kind, first_row.type);
    series.rows = stored.stored_rows;
    series.from_legacy = true;
    series.dataset.object = stored.group;
    series.load = [stored, origin, context](hdf5::File& file, RawTable& table) {
        legacy::Series whole = stored;
        legacy::read_rows(file, whole, context);
        table.cells = whole.rows.empty() ? hdf5::Bytes() : legacy::to_current_table(whole, origin).rows;
    };
    return series;
}

Node present_as_current(const legacy::Node& stored, const Context& context) {
    Node node{.name = stored.name};
    if (const std::int64_t tasks = legacy::count_tasks(stored); is_plausible_count(tasks)) node.tasks = tasks;
    const std::int64_t cpus = stored.tasks.empty() ? 0 : stored.tasks.front().cpus.value_or(0);
    if (cpus > 0 && is_plausible_count(cpus)) node.cpus_per_task = cpus;
    const Instant origin = legacy::first_sample_time(stored);
    for (const legacy::Series& series : stored.series) {
        if (!series.rows.empty()) node.series.push_back(present_as_current(series, origin, context));
    }
    return node;
}

}  // namespace

std::optional<FileContent> read_legacy_layout(hdf5::File& file, const Context& context) {
    if (!legacy::is_legacy(file)) return std::nullopt;
    FileContent content;
    for (const legacy::NodePlace& place : legacy::find_nodes(file)) {
        content.merged = !place.step.empty();
        const auto id = content.merged ? StepId::parse(place.step) : StepId{StepId::Kind::numbered};
        if (!id) {
            context.diagnostics.damage(
                fmt::format("{}: {}: skipped: it is not in a step", file.path(), place.group.path));
            continue;
        }
        if (content.steps.empty() || content.steps.back().id != *id)
            content.steps.push_back({*id, place.step});
        try {
            const legacy::Node stored = legacy::read_node(file, place, context, legacy::Extent::first_row);
            content.steps.back().nodes.push_back(present_as_current(stored, context));
        } catch (const hdf5::FileError& error) {
            if (!content.merged) throw;
            context.diagnostics.damage(error.what());
            content.gaps.push_back({id, place.node, "its data is damaged"});
        }
    }
    return content;
}

}  // namespace sextant::profile
