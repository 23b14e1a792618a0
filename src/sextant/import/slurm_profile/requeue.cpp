#include "sextant/import/slurm_profile/requeue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "sextant/base/error.hpp"
#include "sextant/model/hostlist.hpp"
#include "sextant/model/samples.hpp"
#include "sextant/model/scan.hpp"

namespace sextant::profile {
namespace {

// Allows for clocks that differ between nodes. A requeued job waits longer than this to start again.
constexpr double clock_slack_s = 10;

/// Within one run no two nodes of a step have the same place. A batch script has only one.
std::optional<std::int64_t> place_in_step(const Step& step, const Node& node) {
    return step.id.kind == StepId::Kind::batch ? 0 : node.index;
}

bool has_rival_nodes(const Step& step) {
    std::set<std::int64_t> places;
    return std::ranges::any_of(step.nodes, [&](const Node& node) {
        const auto place = place_in_step(step, node);
        return place && !places.insert(*place).second;
    });
}

/// For a job that was requeued onto other nodes. Dating every node of every wide step would be slow.
void date_each_node(Step& step, std::optional<FineInstant> run_start) {
    std::vector<std::optional<FineInstant>> starts;
    std::map<std::optional<std::int64_t>, std::vector<FineInstant>> by_place;
    for (const Node& node : step.nodes) {
        if (const auto start = starts.emplace_back(start_of(node)))
            by_place[place_in_step(step, node)].push_back(*start);
    }
    if (!run_start) {
        for (const auto& [place, rivals] : by_place) {
            const FineInstant latest = std::ranges::max(rivals);
            if (place && rivals.size() > 1) run_start = std::min(run_start.value_or(latest), latest);
        }
    }
    for (std::size_t index = 0; index < starts.size(); ++index) {
        const bool earlier = starts[index] && run_start && starts[index].value() < *run_start - clock_slack_s;
        step.nodes[index].from_earlier_run = earlier;
        if (!earlier && !step.start) step.start = starts[index];
    }
}

}  // namespace

std::optional<FineInstant> start_of(const Node& node) {
    // Whatever is wrong with the table is reported when it is scanned.
    Diagnostics silent;
    for (const Series& series : node.series) {
        try {
            const RawTable raw = read_rows(node, series, {0, 1}, silent);
            Samples samples;
            clean({nullptr, &node, &series}, raw, Repeats::keep, samples);
            if (samples.size() > 0) return samples.start;
        } catch (const Error&) {
            continue;
        }
    }
    return std::nullopt;
}

void mark_earlier_runs(Profile& profile) {
    // Within one run the batch step starts first, and numbered steps start in order.
    std::optional<FineInstant> run_start;
    bool changed_nodes = false;
    for (Step& step : profile.steps) {
        changed_nodes = changed_nodes || has_rival_nodes(step);
        // The extern step may start well before the batch step.
        const bool external = step.id.kind == StepId::Kind::external;
        if (changed_nodes) date_each_node(step, external ? std::nullopt : run_start);
        for (auto node = step.nodes.begin(); !step.start && node != step.nodes.end(); ++node) {
            step.start = start_of(*node);
        }
        if (!step.start) continue;
        if (!run_start && !external) run_start = step.start;
        step.from_earlier_run = !external && step.start.value() < run_start.value() - clock_slack_s;
        for (Node& node : step.nodes) node.from_earlier_run = node.from_earlier_run || step.from_earlier_run;
    }
}

std::vector<std::string> describe_earlier_runs(const Profile& profile) {
    std::vector<std::string> sentences;
    for (const Step& step : profile.steps) {
        std::vector<std::string> outlived;
        for (const Node& node : step.nodes) {
            if (step.outlived(node)) outlived.push_back(node.name);
        }
        if (!step.from_earlier_run && outlived.empty()) continue;
        sentences.push_back(fmt::format("step {}{} is from an earlier run: the job was requeued",
                                        step.id.name(),
                                        outlived.empty() ? "" : " on " + compress_hosts(outlived)));
    }
    return sentences;
}

}  // namespace sextant::profile
