#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/model/hostlist.hpp"

// No step ran on a node, or its tasks used under half of `idle_cores` while another node worked.
namespace sextant::analysis::rules::idle_node {
namespace {

/// CPU seconds by node, for the nodes that were measured throughout.
std::map<std::string, double> cpu_by_node(const JobReport& report) {
    std::map<std::string, double> cpu_s;
    for (const auto& node : report.run().jobstats()) {
        if (node.cpu_s) cpu_s[node.node] = *node.cpu_s;
    }
    if (!cpu_s.empty() || !report.profile || report.finding("missing_data") != nullptr) return cpu_s;
    for (const auto& node : report.profile->summary.nodes) {
        if (const auto seconds = node.usage["cpu_s"]) cpu_s[node.name] = *seconds;
    }
    for (const auto& step : report.steps) {
        if (step.record == nullptr || step.id.kind == StepId::Kind::external ||
            (step.sampled && step.sampled->usage["cpu_s"]))
            continue;
        for (const auto& host : hosts_of(*step.record)) cpu_s.erase(host);
    }
    return cpu_s;
}

/// Work started over ssh is counted in the extern step, or not at all.
bool did_work(const accounting::Step& step, const Thresholds& thresholds) {
    return step.id.kind != StepId::Kind::external ||
           step.cpu_s.value_or(0) >= thresholds.busy_cores * step.elapsed_s.value_or(1);
}

/// For a record without node lists: the nodes left over if no two steps shared one.
std::size_t count_beyond_steps(const accounting::Run& run, const Thresholds& thresholds) {
    const std::int64_t nodes = run.nodes.value_or(0);
    std::int64_t used = 0;
    for (const auto& step : run.steps()) {
        if (did_work(step, thresholds))
            used += step.id.kind == StepId::Kind::batch ? 1 : step.nodes.value_or(run.nodes.value_or(0));
    }
    return used > 0 && used < nodes && run.jobstats().empty() ? static_cast<std::size_t>(nodes - used) : 0;
}

std::vector<std::string> nodes_without_steps(const JobReport& report, const Thresholds& thresholds) {
    const auto& run = report.run();
    std::set<std::string> used;
    for (const auto& step : run.steps()) {
        if (!did_work(step, thresholds)) continue;
        const auto hosts = hosts_of(step);
        if (hosts.empty()) return {};
        used.insert(hosts.begin(), hosts.end());
    }
    auto unused = hosts_of(run);
    std::erase_if(unused, [&](const std::string& host) { return used.empty() || used.contains(host); });
    return unused;
}

std::vector<std::string> idle_nodes(const JobReport& report, const Thresholds& thresholds) {
    auto idle = report.run().jobstats().empty() ? nodes_without_steps(report, thresholds)
                                                : std::vector<std::string>();
    const auto cpu_s = cpu_by_node(report);
    const double elapsed = report.last_run.elapsed_s.value_or(0);
    const bool any_busy = std::any_of(cpu_s.begin(), cpu_s.end(), [&](const auto& node) {
        return node.second >= thresholds.busy_cores * elapsed;
    });
    for (const auto& [node, seconds] : cpu_s) {
        const bool listed = std::find(idle.begin(), idle.end(), node) != idle.end();
        if (any_busy && !listed && seconds <= thresholds.idle_cores * elapsed / 2) idle.push_back(node);
    }
    return idle;
}

Findings find(const JobReport& report, const Thresholds& thresholds) {
    if (report.run().nodes.value_or(2) < 2 ||
        (report.run().only_recorded && report.lacks_part_of_recording()))
        return {};
    const auto named = idle_nodes(report, thresholds);
    const std::size_t count = named.empty() ? count_beyond_steps(report.run(), thresholds) : named.size();
    if (count == 0) return {};
    const auto hosts = named.empty() ? std::nullopt : std::optional(compress_hosts(named));
    const double share =
        static_cast<double>(count) /
        static_cast<double>(std::max<std::size_t>(
            {count, report.nodes().size(), static_cast<std::size_t>(report.run().nodes.value_or(0))}));
    const auto part_of = [&](std::optional<double> held) {
        return held ? std::optional(share * *held) : held;
    };
    return {{.message = fmt::format(
                 "{} did no work{}{}.", count_of(count, "node"),
                 report.is_scheduled() ? fmt::format(" that {} saw", scheduler_of(report.run()).title) : "",
                 hosts ? ": " + *hosts : ""),
             .remedy = report.is_scheduled()
                           ? std::string(reworded(report.run(), "idle_node",
                                                  "Start the program on every node, or ask for fewer."))
                           : "Start the program so that it uses every node.",
             .node = hosts,
             .amount = static_cast<double>(count),
             .amount_unit = "count",
             .cost = {.core_s = part_of(report.last_run.core_s), .gpu_s = part_of(report.last_run.gpu_s)}}};
}

}  // namespace

extern const Rule rule{
    .code = "idle_node",
    .title = "Idle node",
    .stake = Stake::loss,
    .clause = "it left nodes idle",
    .needs = {.ended = true},
    .yields_to = {"hang"},
    .reads = {"missing_data"},
    .find = find,
};

}  // namespace sextant::analysis::rules::idle_node
