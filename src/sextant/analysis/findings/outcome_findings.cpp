#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sextant/analysis/findings/job_findings.hpp"
#include "sextant/analysis/findings/rank_findings.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/model/hostlist.hpp"

namespace sextant::analysis {
namespace {

using accounting::State;

const accounting::Step* first_step_in(const accounting::Run& run, State state) {
    const accounting::Step* found = nullptr;
    for (const auto& step : run.steps()) {
        // The batch step only passes on the failure of a step that it launched.
        if (step.state == state && (found == nullptr || found->id.kind != StepId::Kind::numbered))
            found = &step;
    }
    return found;
}

std::string how_it_exited(const accounting::Record& record) {
    if (record.signal.value_or(0) != 0) return fmt::format("was killed by signal {}", *record.signal);
    return record.exit_code.value_or(0) != 0 ? fmt::format("exited with status {}", *record.exit_code)
                                             : "failed";
}

void add_ending(JobReport& report) {
    const auto& run = report.run();
    const auto add = [&](FindingCode code, std::string message, const char* remedy) -> Finding& {
        return report.findings.emplace_back(Finding{code, Severity::critical, std::move(message), remedy});
    };
    const std::string after = run.elapsed_s ? " after " + format_duration(*run.elapsed_s) : "";
    if (run.state == State::deadline) {
        add(FindingCode::timeout,
            run.started ? fmt::format("The job was stopped at its deadline{}.", after)
                        : "The job could not start in time for its deadline.",
            "Give a later --deadline, or a shorter --time, which is easier to fit in.");
    }
    if (run.state == State::timeout) {
        auto& finding =
            add(FindingCode::timeout, fmt::format("The job was stopped at its time limit{}.", after),
                "Ask for more time, or write checkpoints. If it should have been done, look for a hang.");
        finding.amount = run.limit_s.get();
        finding.amount_unit = "s";
    }
    if (run.state == State::node_fail || run.state == State::boot_fail) {
        auto& finding = add(FindingCode::node_failure, fmt::format("A node failed{}.", after),
                            "This is rarely the job's fault. Submit it again; --requeue lets Slurm do so.");
        if (run.nodes.value_or(0) == 1) finding.node = run.node_list.get();
    }
    const auto* starved = first_step_in(run, State::out_of_memory);
    if (run.state == State::out_of_memory || starved != nullptr) {
        const auto limit = report.node_memory_bytes();
        auto& finding = add(FindingCode::out_of_memory,
                            fmt::format("{} was killed for lack of memory{}.",
                                        starved != nullptr ? "Step " + starved->id.name() : "The job",
                                        limit ? ", with " + format_bytes(*limit) + " on each node" : ""),
                            "Ask for more memory, or spread the ranks over more nodes.");
        if (starved != nullptr) finding.step = starved->id.name();
        finding.amount = limit;
        finding.amount_unit = "bytes";
        return;
    }
    const auto* failed = first_step_in(run, State::failed);
    if (run.state == State::failed || (run.state == State::completed && failed != nullptr)) {
        auto& finding = add(FindingCode::failed, fmt::format("The job {}{}.", how_it_exited(run), after),
                            "The job's output file should say why.");
        if (failed == nullptr) return;
        finding.step = failed->id.name();
        finding.message = fmt::format("Step {} {}.", *finding.step, how_it_exited(*failed));
        if (run.state == State::completed) {
            finding.severity = Severity::warning;
            finding.message += " The script went on, so Slurm calls the job completed.";
        }
    }
}

void add_requeue(JobReport& report) {
    std::vector<std::string> stale;
    std::set<std::string> outlived;
    for (const auto& step : report.steps) {
        if (step.sampled && step.sampled->from_earlier_run) stale.push_back(step.id.name());
        if (step.sampled)
            outlived.insert(step.sampled->outlived_nodes.begin(), step.sampled->outlived_nodes.end());
    }
    const bool recorded = report.job && std::ranges::any_of(report.job->runs, [&](const auto* run) {
                              return report.job->was_requeued(*run);
                          });
    if (!recorded && stale.empty() && outlived.empty()) return;

    Finding finding{FindingCode::requeued, Severity::warning, "The job was requeued and started again.",
                    "Write checkpoints so that a new run can resume, or use --no-requeue."};
    if (const auto lost = report.row.figures.lost_core_s; lost > 0.0) {
        finding.message += fmt::format(" Earlier runs held {} core-hours.", format_number(*lost / 3600));
    }
    if (!stale.empty()) {
        finding.step = stale.front();
        finding.message += fmt::format(
            " The profile mixes runs: {} from an earlier one, and left out of charts and totals.",
            stale.size() == 1 ? "step " + stale.front() + " is" : count_of(stale.size(), "step") + " are");
    }
    if (!outlived.empty()) {
        finding.message += fmt::format(" What an earlier run left on {} is not in charts and totals.",
                                       compress_hosts({outlived.begin(), outlived.end()}));
    }
    report.findings.push_back(std::move(finding));
}

/// A stretch in which none of a step's tasks was sampled.
std::optional<TimeSpan> common_gap(const StepTimeline& step) {
    constexpr double fewest_missed_samples = 5;
    if (step.ranks.empty()) return std::nullopt;
    TimeSpan gap = step.span;
    for (const auto& track : step.ranks) {
        gap = {std::max(gap.from, track.longest_gap.from), std::min(gap.to, track.longest_gap.to)};
    }
    return gap.length() > fewest_missed_samples * step.interval_s ? std::optional(gap) : std::nullopt;
}

void add_suspension(JobReport& report) {
    std::optional<TimeSpan> gap;
    if (report.profile) {
        for (const auto& step : report.profile->timeline.steps) {
            const auto own = common_gap(step);
            if (own && (!gap || own->length() > gap->length())) gap = own;
        }
    }
    const auto recorded = report.run().suspended_s;
    if (recorded ? *recorded == 0 : !gap) return;

    Finding finding{
        FindingCode::suspended,
        Severity::note,
        {},
        "Suspended time does not count against the limit, but it does in the program's own timings."};
    finding.amount = recorded ? *recorded : gap->length();
    finding.amount_unit = "s";
    finding.message = recorded ? fmt::format("The job was suspended for {}.", format_duration(*recorded))
                               : "The job seems to have been suspended.";
    if (gap) {
        finding.message += fmt::format(" No task was sampled {}.", describe_span(*gap));
        finding.from_s = gap->from;
        finding.to_s = gap->to;
    }
    report.findings.push_back(std::move(finding));
}

void add_missing_data(JobReport& report) {
    const auto add = [&](std::optional<std::string> step, const std::string& node,
                         const std::string& reason) {
        Finding finding{FindingCode::missing_data,
                        Severity::warning,
                        {},
                        "Totals and peaks are too low by that much. Slurm writes a profile only when a step "
                        "ends cleanly."};
        finding.message = fmt::format("{} has no data{}: {}.", step ? "Step " + *step : "The profile",
                                      node.empty() ? " for a node" : " for " + node, reason);
        finding.step = std::move(step);
        if (!node.empty()) finding.node = node;
        report.findings.push_back(std::move(finding));
    };
    std::set<std::pair<std::string, std::string>> known;
    for (const auto& gap : report.profile->gaps) known.emplace(gap.step ? gap.step->name() : "", gap.node);
    std::set<std::string> named_by_record;
    for (const auto& step : report.steps) {
        if (step.record == nullptr || !step.sampled) continue;
        const std::set<std::string> present(step.sampled->nodes.begin(), step.sampled->nodes.end());
        auto lost = hosts_of(*step.record);
        const std::size_t listed = lost.size();
        std::erase_if(lost, [&](const std::string& node) {
            return present.contains(node) || known.contains({step.id.name(), node});
        });
        // With no name in common, the two sources spell the nodes differently.
        if (lost.empty() || lost.size() == listed) continue;
        add(step.id.name(), compress_hosts(lost), "the step ran there, but its file is not in the profile");
        named_by_record.insert(step.id.name());
    }
    for (const auto& gap : report.profile->gaps) {
        const auto step = gap.step ? std::optional(gap.step->name()) : std::nullopt;
        if (!gap.node.empty() || !named_by_record.contains(step.value_or("")))
            add(step, gap.node, gap.reason);
    }
}

void add_suspect_data(JobReport& report, const Thresholds& thresholds) {
    const char* remedy = "Treat these figures with care, and tell the cluster's administrators if it recurs.";
    const auto& run = report.last_run;
    if (run.cpu_efficiency > thresholds.suspect_cpu && run.elapsed_s >= thresholds.min_elapsed_s) {
        report.findings.push_back(
            {.code = FindingCode::suspect_data,
             .message = fmt::format("The CPU time is {} of what the allocated CPUs can give. Either it "
                                    "was miscounted, or the job used CPUs that were not its own.",
                                    format_percent(*run.cpu_efficiency)),
             .remedy = remedy,
             .amount = run.cpu_efficiency,
             .amount_unit = "fraction"});
    }
    using profile::Caveat;
    for (const auto& [caveat, what] :
         {std::pair{Caveat::impossible_value, "impossible values, which were left out"},
          {Caveat::cpu_spike, "a sample with far more CPU time than its CPUs can give"},
          {Caveat::time_disorder, "samples whose times are out of order"}}) {
        for (const auto& step : report.steps) {
            if (!step.sampled || !step.sampled->caveats[static_cast<std::size_t>(caveat)]) continue;
            report.findings.push_back({FindingCode::suspect_data, Severity::note,
                                       fmt::format("The profile of step {} has {}.", step.id.name(), what),
                                       remedy, step.id.name()});
            break;
        }
    }
}

}  // namespace

void add_outcome_findings(JobReport& report, const Thresholds& thresholds) {
    add_ending(report);
    add_requeue(report);
    add_suspension(report);
    if (report.profile) add_missing_data(report);
    add_suspect_data(report, thresholds);
}

}  // namespace sextant::analysis
