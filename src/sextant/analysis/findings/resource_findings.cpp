#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "sextant/analysis/findings/job_findings.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/model/hostlist.hpp"

namespace sextant::analysis {
namespace {

Finding& add_share(JobReport& report, FindingCode code, Severity severity, double share, std::string message,
                   std::string remedy) {
    return report.findings.emplace_back(Finding{
        code, severity, std::move(message), std::move(remedy), {}, {}, {}, {}, {}, share, "fraction"});
}

Severity severity_of_waste(double unused_core_s, const Thresholds& thresholds) {
    return unused_core_s >= thresholds.waste_core_hours * 3600 ? Severity::warning : Severity::note;
}

/// CPU seconds by node, for the nodes that were measured throughout.
std::map<std::string, double> cpu_by_node(const JobReport& report) {
    std::map<std::string, double> cpu_s;
    for (const auto& node : report.run().jobstats()) {
        if (node.cpu_s) cpu_s[node.node] = *node.cpu_s;
    }
    if (!cpu_s.empty() || !report.profile || report.finding(FindingCode::missing_data) != nullptr)
        return cpu_s;
    for (const auto& node : report.profile->summary.nodes) {
        if (node.usage.cpu_s) cpu_s[node.name] = *node.usage.cpu_s;
    }
    for (const auto& step : report.steps) {
        if (step.record == nullptr || step.id.kind == StepId::Kind::external ||
            (step.sampled && step.sampled->usage.cpu_s))
            continue;
        for (const auto& host : hosts_of(*step.record)) cpu_s.erase(host);
    }
    return cpu_s;
}

/// Work started over ssh is counted in the extern step, or not at all.
std::vector<std::string> nodes_without_steps(const JobReport& report, const Thresholds& thresholds) {
    const auto& run = report.run();
    std::set<std::string> used;
    for (const auto& step : run.steps()) {
        const bool external = step.id.kind == StepId::Kind::external;
        if (external && step.cpu_s.value_or(0) < thresholds.busy_cores * step.elapsed_s.value_or(1)) continue;
        const auto hosts = hosts_of(step);
        if (hosts.empty()) return {};
        used.insert(hosts.begin(), hosts.end());
    }
    auto unused = hosts_of(run);
    std::erase_if(unused, [&](const std::string& host) { return used.empty() || used.contains(host); });
    return unused;
}

void add_idle_nodes(JobReport& report, const Thresholds& thresholds) {
    const auto idle = idle_nodes(report, thresholds);
    if (idle.empty()) return;
    Finding finding{FindingCode::idle_node, Severity::warning,
                    fmt::format("{} did no work that Slurm saw: {}.", count_of(idle.size(), "node"),
                                compress_hosts(idle)),
                    "Start the program with srun so that it uses every node, or ask for fewer."};
    finding.node = compress_hosts(idle);
    finding.amount = static_cast<double>(idle.size());
    finding.amount_unit = "count";
    report.findings.push_back(std::move(finding));
}

/// About one core was busy on average, and never much more at once.
bool ran_serially(const JobReport& report, double cores) {
    if (cores < 0.8 || cores > 1.05) return false;
    if (!report.profile) {
        return std::all_of(report.steps.begin(), report.steps.end(), [](const StepReport& step) {
            return step.id.kind == StepId::Kind::external || step.tasks.value_or(1) == 1;
        });
    }
    const auto& timeline = report.profile->timeline;
    const auto parallel = std::count_if(timeline.cores.mean.begin(), timeline.cores.mean.end(),
                                        [](double busy) { return busy > 1.5; });
    if (static_cast<std::size_t>(parallel) * 20 > timeline.cores.mean.size()) return false;
    // Many ranks that each do a little can also add up to one core.
    return std::all_of(timeline.steps.begin(), timeline.steps.end(), [](const StepTimeline& step) {
        double serial_s = 0;
        for (const auto& phase : step.phases)
            serial_s += phase.activity == Activity::serial ? phase.span.length() : 0;
        return !step.launched || step.ranks.size() <= 1 || serial_s >= 0.8 * step.span.length();
    });
}

void add_cpu_use(JobReport& report, const Thresholds& thresholds) {
    const auto& figures = report.last_run;
    const auto cpus = report.least_cpus();
    // No CPU time at all means that it was not gathered. A GPU job's CPUs only feed the GPUs.
    if (!(cpus > 0.0) || !(figures.cpu_s > 0.0) || figures.gpus > 0.0) return;
    const double cores = *figures.cpu_s / *figures.elapsed_s;
    const auto severity = severity_of_waste((*cpus - cores) * *figures.elapsed_s, thresholds);
    if (*cpus > 1 && ran_serially(report, cores)) {
        add_share(report, FindingCode::serial_program, severity, cores / *cpus,
                  fmt::format("The job kept about one CPU busy, and held {:.0f}.", *cpus),
                  "Ask for one CPU, or tell the program to use more (threads, or ranks through srun).");
    } else if (cores / *cpus < thresholds.low_cpu && report.finding(FindingCode::missing_data) == nullptr) {
        add_share(
            report, FindingCode::low_cpu, severity, cores / *cpus,
            fmt::format("On average {} of {} were busy ({}).", format_number(cores),
                        count_of(static_cast<std::uint64_t>(*cpus), "CPU"), format_percent(cores / *cpus)),
            "Ask for fewer CPUs, or find out what the program waits for.");
    }
}

void add_gpu_use(JobReport& report, const Thresholds& thresholds) {
    const char* remedy =
        "Check that the program was built for GPUs and told to use each one, or ask for fewer.";
    std::vector<std::string> idle;
    std::string first_node;
    for (const auto& node : report.run().jobstats()) {
        for (const auto& gpu : node.gpus) {
            if (!gpu.utilization || *gpu.utilization >= thresholds.low_gpu) continue;
            if (idle.empty()) first_node = node.node;
            idle.push_back(fmt::format("GPU {} on {} was busy {} of the time", gpu.index, node.node,
                                       format_percent(*gpu.utilization)));
        }
    }
    const auto use = report.last_run.gpu_utilization;
    if (!idle.empty()) {
        const std::string others =
            idle.size() > 1 ? fmt::format(", and {} did as little", count_of(idle.size() - 1, "other")) : "";
        report.findings.push_back({.code = FindingCode::idle_gpu,
                                   .message = idle.front() + others + ".",
                                   .remedy = remedy,
                                   .node = first_node,
                                   .amount = static_cast<double>(idle.size()),
                                   .amount_unit = "count"});
    } else if (use && *use < thresholds.low_gpu && report.last_run.gpus > 0.0) {
        add_share(report, FindingCode::idle_gpu, Severity::warning, *use,
                  fmt::format("GPU utilisation was {}, on {}.", format_percent(*use),
                              count_of(static_cast<std::uint64_t>(*report.last_run.gpus), "GPU")),
                  remedy);
    }
}

void add_memory_fit(JobReport& report, bool finished_long_enough, const Thresholds& thresholds) {
    const auto limit = report.node_memory_bytes();
    if (!limit || !report.fullest_node || report.finding(FindingCode::out_of_memory) != nullptr) return;
    const auto& fullest = *report.fullest_node;
    const double share = fullest.bytes / *limit;
    const auto message =
        fmt::format("The fullest node held {}{} of its {} ({}).", fullest.exact ? "" : "at most ",
                    format_bytes(fullest.bytes), format_bytes(*limit), format_percent(share));
    Finding* finding = nullptr;
    // An upper bound past the limit says nothing, since the job was not killed.
    if (share >= thresholds.high_memory && (fullest.exact || share <= 1)) {
        finding = &add_share(report, FindingCode::memory_near_limit,
                             fullest.exact ? Severity::warning : Severity::note, share, message,
                             "A slightly larger input may be killed. Leave a margin.");
    } else if (finished_long_enough && !report.run().exclusive && share < thresholds.low_memory &&
               *limit - fullest.bytes >= thresholds.unused_memory_mib * mib) {
        const auto severity = severity_of_waste(report.last_run.core_s.value_or(0) * (1 - share), thresholds);
        finding = &add_share(report, FindingCode::memory_over_request, severity, share, message,
                             "Unused memory keeps other jobs off the node, and yours in the queue.");
    }
    if (finding != nullptr && !fullest.node.empty()) finding->node = fullest.node;
}

void add_time_fit(JobReport& report, const Thresholds& thresholds) {
    const auto& run = report.run();
    const auto share = report.last_run.time_efficiency;
    const auto needed_s = run.time_needed_s();
    if (!share || !needed_s || !run.limit_s || *share >= thresholds.low_time ||
        *run.limit_s - *needed_s < thresholds.unused_time_s)
        return;
    add_share(report, FindingCode::time_over_request, Severity::note, *share,
              fmt::format("The job took {} of its {} limit.", format_duration(*needed_s),
                          format_duration(*run.limit_s)),
              "A shorter limit fits into gaps in the schedule, so the job starts sooner.");
}

}  // namespace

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

void add_resource_findings(JobReport& report, const Thresholds& thresholds) {
    const auto state = report.run().state;
    const auto elapsed = report.last_run.elapsed_s;
    const bool judged = elapsed > 0.0 && elapsed >= thresholds.min_elapsed_s && !accounting::is_active(state);
    const bool completed = judged && state == accounting::State::completed;
    if (judged) {
        add_idle_nodes(report, thresholds);
        add_cpu_use(report, thresholds);
        add_gpu_use(report, thresholds);
    }
    add_memory_fit(report, completed, thresholds);
    if (completed) add_time_fit(report, thresholds);
}

}  // namespace sextant::analysis
