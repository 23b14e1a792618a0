#include "sextant/store/merge/recorded.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <utility>

#include "sextant/analysis/robust.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/import/slurm_profile/table_builder.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/model/scan.hpp"

// Slurm's layout has whole seconds, and one table for each rank.

namespace sextant::profile {
namespace {

Samples cleaned_series(const Node& node, const Series& series) {
    Diagnostics silent;
    Samples samples;
    clean({nullptr, &node, &series}, read_rows(node, series, {}, silent), Repeats::fold, samples);
    return samples;
}

std::vector<FineInstant> whole_seconds_of(const std::vector<Samples>& parts) {
    std::vector<FineInstant> seconds;
    for (const Samples& part : parts) {
        seconds.insert(seconds.end(), {std::floor(part.time.front()), std::ceil(part.time.back())});
        for (const FineInstant time : part.time) seconds.push_back(std::round(time));
    }
    std::ranges::sort(seconds);
    seconds.erase(std::unique(seconds.begin(), seconds.end()), seconds.end());
    return seconds;
}

/// An amount is shared among the rows that its interval overlaps, and a level raises each of them.
void add_on_seconds(const Samples& part, FieldId id, std::span<const FineInstant> seconds,
                    std::vector<double>& total) {
    const auto values = part[id];
    const bool is_held = id->kind == FieldKind::level && !id->looks_back;
    std::vector<double> own(seconds.size());
    for (std::size_t row = 1, first = 0; row < values.size(); ++row) {
        const FineInstant from = part.time[row - 1];
        const FineInstant to = part.time[row];
        while (first + 1 < seconds.size() && seconds[first + 1] <= from) ++first;
        for (std::size_t at = first; at + 1 < seconds.size() && seconds[at] < to; ++at) {
            const double overlap_s = std::min(to, seconds[at + 1]) - std::max(from, seconds[at]);
            const double whole_s = adds_over_time(id->kind) ? to - from : seconds[at + 1] - seconds[at];
            if (is_held) own[at] = std::fmax(own[at], values[row - 1]);
            if (!is_held && overlap_s > 0)
                own[at + 1] += analysis::known_or_zero(values[row]) * overlap_s / whole_s;
        }
    }
    std::ranges::transform(total, own, total.begin(), std::plus<>());
}

hdf5::TreeTable slurm_task_table(std::int64_t rank, const std::vector<Samples>& parts,
                                 const std::vector<Samples>& gpus) {
    const std::vector<FineInstant> seconds = whole_seconds_of(parts);
    std::vector<FieldId> ids{"cpu_frequency", "cpu_s", "cpu_utilization"};
    if (!gpus.empty()) ids.insert(ids.end(), {"gpu_mem_bytes", "gpu_utilization"});
    ids.insert(ids.end(), {"rss_bytes", "vm_bytes", "major_faults", "read_bytes", "write_bytes"});
    TableBuilder table;
    table.add_column("ElapsedTime", false);
    table.add_column("EpochTime", false);
    ByField<std::vector<double>> columns;
    for (const FieldId id : ids) {
        table.add_column(std::string(id->slurm.name),
                         id->kind == FieldKind::amount || id->unit == table::Unit::fraction);
        columns[id].resize(seconds.size());
        for (const auto* group : {&parts, &gpus}) {
            for (const Samples& part : *group) add_on_seconds(part, id, seconds, columns[id]);
        }
    }
    for (std::size_t row = 0; row < seconds.size(); ++row) {
        if (row > 0) {
            columns["cpu_utilization"][row] = columns["cpu_s"][row] / (seconds[row] - seconds[row - 1]);
            columns["major_faults"][row] += columns["major_faults"][row - 1];
        }
        table.put(seconds[row] - std::floor(parts.front().start));
        table.put(seconds[row]);
        for (const FieldId id : ids) {
            const double value = columns[id][row] / id->slurm.scale;
            table.put(id->kind == FieldKind::counter ? std::round(value) : value);
        }
    }
    return table.finish(std::to_string(rank));
}

hdf5::Tree slurm_node_group(const Node& node, std::int64_t index, const Zone& zone) {
    std::map<std::int64_t, std::vector<const Series*>> ranks;
    std::vector<const Series*> unranked;
    std::vector<Samples> gpus;
    for (const Series& series : node.series) {
        const auto rank = series.rank();
        if (series.kind == SeriesKind::tasks) (rank ? ranks[*rank] : unranked).push_back(&series);
        if (series.kind == SeriesKind::gpus) gpus.push_back(cleaned_series(node, series));
    }
    hdf5::Tree tasks{.name = "Tasks"};
    FineInstant start = 0;
    // The node's first rank also gets its GPUs, and the launcher.
    for (auto& [rank, members] : ranks) {
        std::ranges::copy(std::exchange(unranked, {}), std::back_inserter(members));
        std::vector<Samples> parts;
        for (const Series* series : members) parts.push_back(cleaned_series(node, *series));
        start = parts.front().start;
        tasks.tables.push_back(slurm_task_table(rank, parts, std::exchange(gpus, {})));
    }
    hdf5::Tree group{.name = node.name};
    group.attributes = {{"Node Index", index},
                        {"Node Name", node.name},
                        {"Number of Tasks", static_cast<std::int64_t>(ranks.size())},
                        {"Start Time", zone.format(static_cast<Instant>(start), "%a %b %e %H:%M:%S %Y")}};
    if (node.cpus_per_task) group.attributes.push_back({"CPUs per Task", *node.cpus_per_task});
    group.groups.push_back(std::move(tasks));
    hdf5::sort_tree(group);
    return group;
}

}  // namespace

std::vector<NodeStep> recorded_node_steps(const std::vector<std::string>& journals, const Context& context) {
    const auto profile = std::make_shared<const Profile>(open_profile({{}, journals}, context));
    const Recording& recording = profile->recording.value();
    report_gaps_and_runs(*profile, context.diagnostics);
    std::vector<NodeStep> node_steps;
    for (const Step& step : profile->steps) {
        const RecordedStep& facts = *std::ranges::find(recording.steps, step.id, &RecordedStep::id);
        for (const Node& node : step.nodes) {
            const auto convert = [profile, &node, &facts, index = &node - step.nodes.data(),
                                  zone = context.zone] {
                if (facts.state == RecordingState::open)
                    throw Error(node.source->name() +
                                ": has no end yet, so its step is probably still running");
                if (node.name == "." || node.name.find_first_of(std::string("/\0", 2)) != std::string::npos)
                    throw Error(fmt::format("{}: '{}' cannot be a node's name", node.source->name(),
                                            printable(node.name)));
                return slurm_node_group(node, index, zone);
            };
            node_steps.push_back({node.source->name(), step.stored_name, node.name, std::nullopt, convert,
                                  facts.node_count.value_or(0)});
        }
    }
    return node_steps;
}

}  // namespace sextant::profile
