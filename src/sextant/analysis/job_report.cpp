#include "sextant/analysis/job_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/timeline/phases.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

using accounting::MemorySource;

std::optional<double> quotient(std::optional<double> part, std::optional<double> whole) {
    return part && whole > 0.0 ? std::optional(*part / *whole) : std::nullopt;
}

/// Accounting counts CPU time better, as a profile loses its first interval. The profile is better at the
/// rest.
void take_from_profile(Figures& figures, const profile::Usage& usage, bool memory_too) {
    if (!figures.elapsed_s) figures.elapsed_s = usage.elapsed_s();
    if (!figures.core_s && figures.cpus && figures.elapsed_s)
        figures.core_s = *figures.cpus * *figures.elapsed_s;
    if (usage["cpu_s"] && figures.cpu_s.value_or(0) < *usage["cpu_s"]) {
        figures.cpu_s = usage["cpu_s"];
        figures.cpu_efficiency = quotient(figures.cpu_s, figures.core_s);
    }
    if (usage["rss_bytes"] && memory_too) {
        figures.mem_peak_bytes = usage["rss_bytes"];
        figures.mem_source = MemorySource::profile;
        figures.mem_efficiency = quotient(figures.mem_peak_bytes, figures.mem_alloc_bytes);
    }
    if (usage["energy_j"]) figures.energy_j = usage["energy_j"];
    if (usage["read_bytes"]) figures.read_bytes = usage["read_bytes"];
    if (usage["write_bytes"]) figures.written_bytes = usage["write_bytes"];
}

std::vector<StepReport> join_steps(const JobReport& report) {
    std::vector<StepReport> steps;
    std::map<StepId, std::size_t> places;
    for (const auto& record : report.run().steps()) {
        StepReport step{.id = record.id, .record = &record, .figures = figures_of(record)};
        step.nodes = record.nodes.get();
        step.tasks = record.tasks.get();
        if (record.start && report.run().start)
            step.start_s = static_cast<double>(*record.start - *report.run().start);
        places[record.id.whole()] = steps.size();
        steps.push_back(std::move(step));
    }
    if (!report.profile) return steps;
    for (const auto& sampled : report.profile->summary.steps) {
        const auto place = places.find(sampled.id);
        const bool known = place != places.end() && !sampled.from_earlier_run;
        auto& step = known ? steps[place->second] : steps.emplace_back(StepReport{.id = sampled.id});
        step.sampled = sampled;
        if (!step.nodes) step.nodes = static_cast<std::int64_t>(sampled.nodes.size());
        if (!step.tasks) step.tasks = sampled.tasks;
        if (!step.figures.cpus && sampled.cpus) step.figures.cpus = static_cast<double>(*sampled.cpus);
        if (sampled.usage.start())
            step.start_s = static_cast<double>(*sampled.usage.start() - report.profile->timeline.origin);
        take_from_profile(step.figures, sampled.usage, true);
    }
    return steps;
}

/// False if a step that the profile lacks held more than the profile's peak.
bool profile_has_peak(const JobReport& report) {
    const auto peak = report.profile->summary.usage["rss_bytes"];
    return peak && std::none_of(report.steps.begin(), report.steps.end(), [&](const StepReport& step) {
               return step.figures.mem_source != MemorySource::profile && step.figures.mem_peak_bytes > *peak;
           });
}

std::optional<FullestNode> fullest_by_accounting(const JobReport& report) {
    std::optional<FullestNode> fullest;
    for (const auto& step : report.steps) {
        if (step.record == nullptr || !step.figures.mem_peak_bytes) continue;
        const double peak = *step.figures.mem_peak_bytes;
        double bytes = node_memory_bound(report.run(), *step.record).value_or(peak);
        if (step.figures.mem_source != MemorySource::max_rss) bytes = std::min(bytes, peak);
        if (!fullest || bytes > fullest->bytes) fullest = FullestNode{bytes, {}, step.tasks == 1};
    }
    if (!fullest && report.last_run.mem_peak_bytes)
        fullest = FullestNode{*report.last_run.mem_peak_bytes, {}, false};
    return fullest;
}

std::optional<FullestNode> find_fullest_node(const JobReport& report) {
    std::optional<FullestNode> fullest;
    const auto consider = [&](std::optional<double> bytes, std::string_view node) {
        if (bytes && (!fullest || *bytes > fullest->bytes)) fullest = FullestNode{*bytes, std::string(node)};
    };
    if (report.last_run.mem_source == MemorySource::profile) {
        for (const auto& node : report.profile->summary.nodes) consider(node.usage["rss_bytes"], node.name);
        // Accounting may have caught a spike between the profile's samples.
        for (const auto& step : report.run().steps())
            consider(step.max_rss.value.get(), step.max_rss.node.view());
    } else {
        for (const auto& node : report.run().jobstats()) consider(node.mem_used_bytes, node.node);
    }
    return fullest ? fullest : fullest_by_accounting(report);
}

void add_profile_figures(JobReport& report) {
    const auto& digest = *report.profile;
    const bool memory_too = profile_has_peak(report);
    take_from_profile(report.last_run, digest.summary.usage, memory_too);
    auto& whole = report.row.figures;
    const bool ran_once = report.row.runs.value_or(1) == 1;
    if (ran_once) take_from_profile(whole, digest.summary.usage, memory_too);
    if (!report.row.start) report.row.start = digest.summary.usage.start();
    if (!report.job) report.row.end = digest.summary.usage.end();

    const auto& busy = digest.timeline["gpu_utilization"].mean;
    if (!report.last_run.gpu_utilization && !busy.empty()) {
        double sum = 0;
        for (const double gpus : busy) sum += gpus;
        // Tasks that share a GPU each report all of it.
        const auto share = quotient(sum / static_cast<double>(busy.size()), report.last_run.gpus);
        if (share) report.last_run.gpu_utilization = std::min(1.0, *share);
        if (share && ran_once) whole.gpu_utilization = report.last_run.gpu_utilization;
    }
}

void add_hints(JobReport& report) {
    const auto& run = report.run();
    if (!report.job) {
        report.hints.push_back(
            fmt::format("A profile holds no outcome or limits. For efficiencies and advice, add the output "
                        "of: sacct -D -P -o ALL -j {}",
                        report.id.empty() ? "ID" : report.id));
    } else if (!report.profile && run.started) {
        report.hints.emplace_back(
            "No profile was read. For charts, phases and findings by rank, name the job's profile, or run it "
            "with: "
            "#SBATCH --profile=all");
    }
    if (report.job && run.started && run.steps().empty() && !report.last_run.mem_peak_bytes) {
        report.hints.emplace_back(
            "The record has no steps, which hold the memory use. Run sacct without -X.");
    }
    if (report.profile && report.profile->timeline["cpu_s"].mean.empty()) {
        report.hints.emplace_back(
            "The profile has no task samples. Use --profile=all, and for a short job --acctg-freq=task=1.");
    }
    constexpr Instant clock_slack_s = 600;
    if (report.profile && run.start &&
        std::abs(report.profile->timeline.origin - *run.start) > clock_slack_s) {
        report.hints.push_back(fmt::format(
            "The record and the profile start {} apart. Give the cluster's zone with --tz, and check that "
            "they are one job.",
            format_duration(static_cast<double>(std::abs(report.profile->timeline.origin - *run.start)))));
    }
}

}  // namespace

std::optional<double> JobReport::node_memory_bytes() const {
    const auto bytes = quotient(last_run.mem_alloc_bytes, run().nodes.get());
    return bytes > 0.0 ? bytes : std::nullopt;
}

std::optional<double> JobReport::least_cpus() const {
    std::optional<double> cpus = last_run.cpus;
    if (cpus) return cpus;
    for (const auto& step : steps) cpus = std::max(cpus, step.figures.cpus);
    return cpus;
}

const Finding* JobReport::finding(std::string_view code) const {
    const auto found = std::ranges::find(findings, &rule_named(code), &Finding::rule);
    return found == findings.end() ? nullptr : &*found;
}

JobReport explain_job(const accounting::Job* job, std::optional<ProfileDigest> profile,
                      const Thresholds& thresholds) {
    static const accounting::Run blank_run{};
    JobReport report;
    report.profile = std::move(profile);
    report.row.run = &blank_run;
    if (job != nullptr) {
        report.job = *job;
        report.row = row_of(*job);
        report.last_run = figures_of(job->last());
        report.id = job->last().id_text();
    } else if (report.profile) {
        report.id = report.profile->job_id;
    }
    report.steps = join_steps(report);
    if (report.profile) add_profile_figures(report);
    report.fullest_node = find_fullest_node(report);

    if (report.profile) find_phases(report.profile->timeline, thresholds);
    apply_rules(report, thresholds);
    report.advice = advise_job(report, thresholds);
    add_hints(report);
    return report;
}

}  // namespace sextant::analysis
