#include "sextant/analysis/report/current_use.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "sextant/model/scan.hpp"
#include "sextant/model/selection.hpp"

namespace sextant::analysis {
namespace {

/// A rate is taken over at least this long, as a sample written for a signal or a peak can be very brief.
constexpr double current_rate_window_s = 3;

Latest latest_of(const profile::Samples& samples) {
    const std::size_t last = samples.size() - 1;
    std::size_t first = last;
    while (first > 0 && samples.time[last] - samples.time[first] < current_rate_window_s) --first;
    Latest latest;
    for (const profile::FieldId id : profile::charted_fields()) {
        const std::span<const double> values = samples[id];
        if (values.empty()) continue;
        double value = values[last];
        if (adds_over_time(id->kind)) {
            value = 0;
            for (std::size_t row = first + 1; row <= last; ++row) value += values[row];
            value /= samples.time[last] - samples.time[first];
        }
        if (std::isfinite(value)) latest[id] = value;
    }
    return latest;
}

void add_latest(Latest& sum, const Latest& part) {
    for (const profile::FieldId id : profile::charted_fields()) {
        if (const auto value = part[id]) sum[id] = sum[id].value_or(0) + *value;
    }
}

}  // namespace

CurrentUse current_use(const profile::Profile& profile, const Context& context) {
    using profile::RecordingState;
    if (!profile.recording) return {};
    const profile::Recording& recording = *profile.recording;
    CurrentUse current;
    std::map<std::string_view, std::size_t> node_places;
    for (const auto& node : recording.nodes) {
        node_places[node.name] = current.nodes.size();
        current.nodes.push_back({node, {}});
    }
    std::map<std::tuple<StepId, std::string_view, std::int64_t>, std::optional<double>> mpi_shares;
    for (const auto& rank : recording.ranks) mpi_shares[{rank.step, rank.node, rank.rank}] = rank.mpi_share;

    auto series = profile::select(profile);
    std::erase_if(series, [&](const profile::SeriesRef& where) {
        const auto step = std::ranges::find(recording.steps, where.step->id, &profile::RecordedStep::id);
        const auto node = node_places.find(where.node->name);
        return where.series->kind == profile::SeriesKind::processes || step == recording.steps.end() ||
               step->state != RecordingState::open || node == node_places.end() ||
               current.nodes[node->second].recorded.state != RecordingState::open;
    });
    std::set<std::pair<std::string_view, std::vector<profile::Label>>> devices;
    const auto add_series = [&](const profile::SeriesRef& where, const profile::Samples& samples) {
        if (samples.size() == 0) return;
        const Latest latest = latest_of(samples);
        if (where.series->kind == profile::SeriesKind::gpus) {
            // Several steps may see one device.
            if (devices.emplace(where.node->name, where.series->labels).second)
                add_latest(current.job, latest);
            return;
        }
        // A task's last sample holds no memory once it has ended.
        if (latest["rss_bytes"] == 0.0) return;
        add_latest(current.job, latest);
        add_latest(current.nodes[node_places.at(where.node->name)].use, latest);
        if (const auto rank = where.series->rank()) {
            current.ranks.push_back({where.step->id, *rank, where.node->name, latest,
                                     mpi_shares[{where.step->id, where.node->name, *rank}]});
        }
    };
    for_each_cleaned(series, profile::Repeats::fold, context, add_series);

    std::ranges::stable_sort(current.ranks, std::greater(), [](const CurrentRank& rank) {
        return rank.use["cpu_s"].value_or(0) * (1 - rank.mpi_share.value_or(0));
    });
    std::ranges::stable_sort(current.nodes, std::greater(), [](const CurrentNode& node) {
        return std::pair(node.recorded.state == RecordingState::killed, node.use["rss_bytes"].value_or(-1));
    });
    return current;
}

}  // namespace sextant::analysis
