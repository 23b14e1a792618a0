#include "sextant/analysis/report/blind_spots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "sextant/analysis/figures/ending.hpp"
#include "sextant/analysis/figures/sampling.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/failure.hpp"
#include "sextant/analysis/report/recording_hints.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

/// Totals show that something was wrong with its use of a resource but not why, or leave its memory in doubt.
bool samples_would_tell_more(const JobReport& report) {
    const auto is_unexplained = [](const Finding& finding) {
        return finding.rule->about != Resource::none && finding.rule->stake != Stake::spare;
    };
    const Need& need = report.need;
    return std::ranges::any_of(report.findings, is_unexplained) ||
           (need.ran_to_end && !need.memory.at_most && report.last_run.elapsed_s >= shortest_real_run_s);
}

void add_missing_inputs(JobReport& report) {
    const auto& run = report.run();
    if (!report.job) {
        report.hints.push_back(
            fmt::format("A profile holds no outcome or limits. For efficiencies and advice, add {}",
                        fmt::format(fmt::runtime(scheduler_of(run).record_of_job),
                                    report.id.empty() ? "ID" : report.id)));
    } else if (!report.measured && run.started && samples_would_tell_more(report)) {
        const auto has_plugin = report.job_context.site_has_profiles;
        report.hints.push_back(fmt::format(
            "For use over time, run it with \"sextant record -- COMMAND\"{}.",
            has_plugin == false ? "" : reworded(run, has_plugin ? "or_profile" : "or_profile_if_any", "")));
    }
    if (report.job && run.started && run.steps().empty() && !report.last_run.mem_peak_bytes &&
        !report.job_context.now) {
        report.hints.emplace_back(
            reworded(run, "no_memory_on_record", "The record has no figure for memory."));
    }
    if (report.profile && report.profile->timeline["cpu_s"].mean.empty() && report.recording() == nullptr) {
        report.hints.emplace_back(reworded(run, "no_task_samples", "The profile has no task samples."));
    }
    if (!report.profile || !run.start) return;
    constexpr double clock_slack_s = 600;
    const double apart_s = std::abs(report.profile->timeline.origin - static_cast<FineInstant>(*run.start));
    if (apart_s > clock_slack_s) {
        report.hints.push_back(fmt::format(
            "The record and the profile start {} apart. Give the cluster's zone with --tz, and check that "
            "they are one job.",
            format_duration(apart_s)));
    }
}

void add_memory_blind_spot(JobReport& report) {
    const MemoryNeed& memory = report.need.memory;
    if (memory.killed || memory.shared_pages || !memory.partial || memory.samples >= enough_samples ||
        (report.steps.empty() && (scheduler_of(report.run()).books.has_steps || !memory.peak)))
        return;
    if (report.profile && report.profile->timeline["cpu_s"].mean.empty()) return;
    // It matters only where the peak sizes a request, or may have ended the run.
    const bool did_work =
        report.need.ran_to_end && !(report.last_run.elapsed_s.value_or(HUGE_VAL) < shortest_real_run_s);
    if (!did_work && !died_of_signal_9(report.run())) return;
    if (report.recording() != nullptr && !memory.is_virtual) {
        report.hints.emplace_back(
            "It was too brief to be sampled well, so processes that ran side by side may have held more.");
        return;
    }
    const auto is_coarse = [](const StepTimeline& step) {
        return !step.ranks.empty() && step.interval_s > 1.5;
    };
    const std::string_view advice = std::ranges::any_of(report.step_timelines(), is_coarse)
                                        ? reworded(report.run(), "sample_more_often", "")
                                        : "";
    report.hints.push_back(
        memory.peak ? fmt::format("{}, so the true peak may be higher.{}",
                                  how_memory_is_sampled(report.run(), report.measured.get()), advice)
                    : fmt::format("Memory was never sampled.{}", advice));
}

void add_cpu_blind_spots(JobReport& report, const Thresholds& thresholds) {
    const CpuNeed& cpu = report.need.cpu;
    if (cpu.busy && report.run().cpu_is_partial && may_be_higher(cpu.bound) && 2 * *cpu.busy < cpu.usable)
        report.hints.emplace_back(
            fmt::format("After a signal, {}'s CPU time can lack that of child processes.",
                        scheduler_of(report.run()).title));
    if (may_lack_other_nodes(report.run())) {
        constexpr std::string_view missed =
            "Ranks that ssh starts on other nodes are not measured, so CPU time and memory are lower bounds.";
        report.hints.emplace_back(report.run().nodes ? missed
                                                     : reworded(report.run(), "unknown_nodes", missed));
    }
    if (cpu.usable && cpu.usable < report.last_run.cpus) {
        report.hints.push_back(
            fmt::format("It asked for {}. The rest are likely hardware threads of the same cores, and are "
                        "not counted as waste.",
                        count_of(static_cast<std::uint64_t>(*cpu.usable), "CPU")));
    }
    const auto in_mpi = [](const profile::RecordedRank& rank) { return rank.mpi_share.has_value(); };
    const profile::Recording* recording = report.recording();
    if (recording != nullptr && std::ranges::any_of(recording->ranks, in_mpi)) return;
    if (cpu.launcher && (recording == nullptr || recording->ranks.empty()))
        report.hints.emplace_back(reworded(report.run(), "only_daemons",
                                           "Only mpirun's daemons were measured, and not its ranks."));
    double ranks = cpu.launcher ? std::max(2, report.run().nodes.value_or(0)) : cpu.ranks.value_or(0);
    for (const auto& step : report.step_timelines())
        ranks = std::max(ranks, static_cast<double>(step.ranks.size()));
    const bool waiting_seen = report.finding("imbalance") != nullptr ||
                              report.finding("serial_phase") != nullptr ||
                              report.finding("serial_program") != nullptr;
    if (ranks > 1 && report.last_run.elapsed_s >= thresholds.min_elapsed_s && !waiting_seen &&
        cpu.busy >= thresholds.busy_cores * ranks)
        report.hints.emplace_back(
            "Ranks that all look busy may be spinning: most MPI libraries use CPU while they wait.");
}

void add_gpu_blind_spot(JobReport& report) {
    const Figures& figures = report.last_run;
    if (!report.run().uses_gpu()) return;
    if (!figures.gpu_utilization) {
        report.hints.emplace_back("GPU use was not measured, so an idle GPU would go unnoticed.");
    } else if (may_be_lower(figures.gpu_bound)) {
        report.hints.emplace_back(
            fmt::format("{} keeps only the peak of GPU use, so the mean may be far lower.",
                        scheduler_of(report.run()).title));
    }
}

void add_array_blind_spot(JobReport& report) {
    const accounting::JobId& id = report.run().id;
    if (id.kind != accounting::JobId::Kind::array_task || report.advice.requests.empty()) return;
    report.hints.push_back(fmt::format(
        "This is one task, and others may need more; \"sextant job {}\" weighs the whole array.", id.number));
}

void add_running_blind_spot(JobReport& report) {
    if (report.profile || !report.job_context.now || !report.run().started) return;
    report.hints.insert(
        report.hints.begin(),
        report.last_run.cpu_s
            ? fmt::format("Use so far is from {}'s samples, which lag and miss short-lived programs.",
                          scheduler_of(report.run()).title)
            : std::string(reworded(report.run(), "no_use_so_far", "The scheduler has no use to show yet.")));
}

std::string verdict_of(const JobReport& report, const Thresholds& thresholds) {
    if (report.job && !report.run().started) return "It has not run, so there is nothing to judge.";
    if (accounting::is_active(report.run().state)) return "It has not ended, so it is too early to judge.";
    const auto elapsed_s = report.last_run.elapsed_s;
    if (elapsed_s && *elapsed_s < thresholds.min_elapsed_s) {
        return *elapsed_s < shortest_real_run_s && report.advice.requests.empty()
                   ? "It ran too briefly to judge. If that is a surprise, read its output."
                   : "A run this short does not show how well it uses CPUs.";
    }
    const Need& need = report.need;
    const bool cpu = elapsed_s && need.cpu.busy && need.cpu.usable && !may_be_higher(need.cpu.bound);
    const bool memory = need.memory.at_most && (need.memory.limit || report.run().only_recorded);
    if (!cpu && !memory) return "Too little was measured to judge it.";
    if (!cpu) return "Nothing stands out in memory. CPU use could not be judged.";
    if (!memory) return "Nothing stands out in CPU use. Memory could not be judged.";
    if (report.run().uses_gpu() &&
        (!report.last_run.gpu_utilization || may_be_lower(report.last_run.gpu_bound)))
        return "Nothing stands out in CPU use and memory. GPU use could not be judged.";
    return report.profile ? "Nothing stands out." : "Nothing stands out in the data given.";
}

}  // namespace

std::string how_memory_is_sampled(const accounting::Run& run, const accounting::Measured* measured) {
    if (measured == nullptr) measured = run.measured();
    if (measured != nullptr && measured->memory && !run.has_virtual_limit())
        return "Memory was sampled only a few times";
    if (!run.sample_interval_s)
        return fmt::format("Memory is sampled, by default every {:.0f} s",
                           scheduler_of(run).books.sample_interval_s);
    return *run.sample_interval_s == 0
               ? "This site samples memory only as a step ends"
               : fmt::format("This site samples memory every {} s", *run.sample_interval_s);
}

void add_blind_spots(JobReport& report, const Thresholds& thresholds) {
    add_missing_inputs(report);
    add_recording_hints(report);
    report.verdict = verdict_of(report, thresholds);
    if (accounting::is_active(report.run().state)) add_running_blind_spot(report);
    if (report.job && (!report.run().started || accounting::is_active(report.run().state))) return;
    add_array_blind_spot(report);
    add_memory_blind_spot(report);
    if (output_names_cause(report)) return;  // How well it ran matters once it runs.
    add_cpu_blind_spots(report, thresholds);
    add_gpu_blind_spot(report);
}

}  // namespace sextant::analysis
