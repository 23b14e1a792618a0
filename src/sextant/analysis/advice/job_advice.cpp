#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/advice/rounding.hpp"
#include "sextant/analysis/advice/rule.hpp"
#include "sextant/analysis/figures/bound_phrases.hpp"
#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/report/job_report.hpp"
#include "sextant/analysis/report/recording_hints.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

using Of = Request::Of;

/// `used` says what the run took, and `limit` what it was allowed.
std::string explain_amount(const Recommendation& advice, const std::string& used, const std::string& limit,
                           const Thresholds& thresholds) {
    switch (advice.basis) {
        case Basis::retry:
            return fmt::format("{} ran out; {:g} times as much is a guess", limit, thresholds.retry_factor);
        case Basis::progress:
            return "to read all its input, with a margin";
        case Basis::floor:
            return used + "; a cautious first cut";
        case Basis::few_samples:
            return used + ", from few samples";
        default:
            return used + ", with a margin";
    }
}

void add_memory_line(const JobReport& report, const Recommendation& memory, const Thresholds& thresholds,
                     Advice& advice) {
    const MemoryNeed& need = report.need.memory;
    if (!memory.amount || !need.peak) {
        if (report.need.ran_to_end && report.need.seen_whole && need.peak &&
            report.finding("shared_memory") == nullptr)
            advice.notes.push_back(fmt::format("No advice on memory: {}.", memory.why_withheld()));
        return;
    }
    if (!memory.changes_request()) return;
    if (report.run().may_have_whole_nodes() && !memory.is_lower_bound) {
        advice.notes.push_back(
            fmt::format("On whole nodes unused memory costs nothing. On shared ones, {}{} would do.",
                        reworded(report.run(), "memory_lead", ""), accounting::spell_memory(*memory.amount)));
        return;
    }
    const bool is_one_of_several =
        report.run().nodes.value_or(1) > 1 && !scheduler_of(report.run()).books.has_steps;
    const std::string peak = format_bytes(*need.peak) + (is_one_of_several ? " on each node" : "");
    const QuotedPeak quoted = quoted_peak(report);
    const std::string used =
        fmt::format("{} {}{}", report.run().nodes.value_or(0) == 1 ? "peak" : "node's peak",
                    bytes_in_words(quoted.bytes, quoted.bound), quoted.remark);
    advice.requests.push_back({Of::memory, *memory.amount, explain_amount(memory, used, peak, thresholds),
                               !report.need.ran_to_end});
    if (report.finding("memory_growth") != nullptr)
        advice.notes.emplace_back("Memory grew during the run, so a longer one will need more.");
}

void add_time_line(const JobReport& report, const Recommendation& time, const Thresholds& thresholds,
                   Advice& advice) {
    if (report.has_hung()) {
        advice.notes.emplace_back("No advice on time: the job hung, and more time would not help.");
    } else if (!report.job && report.finding("missing_data") != nullptr) {
        advice.notes.emplace_back("No advice on time: part of the profile is missing.");
    } else if (time.amount && time.changes_request()) {
        const std::string took =
            format_duration(report.need.time.at_most.value_or(report.need.time.at_least.value_or(0)));
        advice.requests.push_back(
            {Of::time, *time.amount,
             explain_amount(time, "took " + took + runs_of_time(report), took, thresholds),
             time.is_lower_bound});
    }
}

/// The most cores that any one task kept busy for a sample.
double busiest_task_cores(const JobReport& report) {
    double cores = 0;
    for (const auto& step : report.step_timelines()) {
        for (const auto& track : step.ranks) {
            for (const double busy : track["cpu_s"]) cores = busy > cores ? busy : cores;
        }
    }
    return cores;
}

/// Only a profile shows how many of its CPUs each of several ranks uses.
void add_cpus_of_ranks(const JobReport& report, Advice& advice) {
    const CpuNeed& cpu = report.need.cpu;
    const double busiest = busiest_task_cores(report);
    if (!cpu.ranks || !cpu.usable || busiest <= 0 || report.finding("missing_data") != nullptr) return;
    // Sampling jitter puts a single thread a little over one core.
    const double per_task = std::ceil(busiest / 1.1);
    if (*cpu.ranks * per_task * 2 > *cpu.usable) return;
    // On whole nodes it may have asked for just that.
    if (*cpu.ranks * per_task < report.run().requested_cpus.value_or(INT32_MAX))
        advice.requests.push_back({Of::cpus, per_task,
                                   busiest < 1
                                       ? "no task kept a whole core busy"
                                       : fmt::format("no task kept more than {:.1f} cores busy", busiest)});
    if (report.run().may_have_whole_nodes()) {
        advice.notes.push_back(fmt::format("{} the job would hold {:.0f} CPUs, not {:.0f}.",
                                           reworded(report.run(), "if_shared", "On shared nodes"),
                                           *cpu.ranks * per_task, *cpu.usable));
    }
}

/// Threads that wake to ask for the GIL seem to wait for CPUs, so only what they used counts.
bool needs_one_cpu(const JobReport& report, const Thresholds& thresholds) {
    const double elapsed_s = report.last_run.elapsed_s.value_or(0);
    return report.finding("serial_program") != nullptr ||
           (report.finding("gil_bound") != nullptr && elapsed_s >= thresholds.min_elapsed_s &&
            !report.run().uses_gpu() &&
            ran_serially(report, std::max(0.8, report.last_run.cpu_s.value_or(HUGE_VAL) / elapsed_s)));
}

void add_cpu_lines(const JobReport& report, const Recommendation& cpus, const Thresholds& thresholds,
                   Advice& advice) {
    const CpuNeed& cpu = report.need.cpu;
    if (cpu.launcher) return;
    const bool one_task = has_one_task(report.run(), report.need) ||
                          (report.recording() != nullptr && report.run().only_batch_step &&
                           report.recording()->job.task_count == 1);
    const double nodes = report.run().nodes.value_or(1);
    if (needs_one_cpu(report, thresholds) && (one_task || report.run().only_batch_step)) {
        if (nodes > 1) advice.requests.push_back({Of::nodes, 1, "the program is serial"});
        advice.requests.push_back({Of::tasks, 1, "about one CPU was busy"});
        advice.requests.push_back({Of::cpus, 1, "about one CPU was busy"});
        if (!one_task && report.recording() == nullptr)
            advice.notes.emplace_back(reworded(report.run(), "keep_ranks",
                                               "If the script starts ranks with mpirun, keep their number."));
        return;
    }
    const Finding* idle_nodes = report.finding("idle_node");
    const double idle = idle_nodes != nullptr ? idle_nodes->amount.value_or(0) : 0;
    if (idle > 0 && nodes > idle) {
        advice.requests.push_back(
            {Of::nodes, nodes - idle, count_of(static_cast<std::uint64_t>(idle), "node") + " did no work"});
    }
    if (cpu.ranks > 1 && report.finding("low_cpu") != nullptr) add_cpus_of_ranks(report, advice);
    if (!cpus.amount || !cpus.changes_request()) return;
    // The CPUs of a task are multiplied by a number of tasks that the record does not show.
    if (one_task || *cpus.amount == 1) {
        advice.requests.push_back({Of::cpus, *cpus.amount, "enough for its mean use"});
    } else {
        advice.cpus_in_all = cpus.amount;
        advice.notes.push_back(
            fmt::format("{:.0f} CPUs in all would do, in the time given here.", *cpus.amount));
    }
}

/// What the requests take for granted; empty if only that the next run is like this one.
std::string caution_about(const JobReport& report, const Thresholds& thresholds) {
    const accounting::State state = report.run().state;
    if (!report.need.ran_to_end) {
        const bool went_on = state == accounting::State::completed && !report.array;
        return fmt::format("{} {}, so what it used is only a lower bound on what it needs.",
                           report.array ? "A task" : "The run",
                           went_on ? "did not do all its work" : "was cut short");
    }
    if (report.array) return "This fits the largest and the longest task.";
    if (state == accounting::State::unknown) return "This assumes that the run finished.";
    return report.need.time.at_most < thresholds.min_elapsed_s
               ? "This holds only if so short a run did its usual work."
               : "";
}

}  // namespace

std::string words_of(std::span<const Request> requests,
                     const std::function<bool(const Request&)>& is_wanted) {
    std::vector<std::string_view> words;
    for (const Request& request : requests) {
        if (is_wanted(request) && std::ranges::count(words, request.words) == 0)
            words.emplace_back(request.words);
    }
    return fmt::format("{}", fmt::join(words, " "));
}

Advice advise_job(const JobReport& report, const Thresholds& thresholds) {
    Advice advice{.is_for_a_script = report.is_scheduled(), .scheduler = &scheduler_of(report.run())};
    const auto& run = report.run();
    if (report.job && (!run.started || accounting::is_active(run.state) || was_left_running(report)))
        return advice;
    const Need& need = report.need;
    Evidence evidence;
    if (!evidence.learn(run, need)) return advice;
    Asked asked = asked_by(run, need);
    asked.may_lower_cpus =
        report.finding("low_cpu") != nullptr || report.finding("serial_program") != nullptr;
    const Recommendations rule = evidence.advise(asked, thresholds, 0);

    if (need.ran_to_end && need.seen_whole) add_cpu_lines(report, rule.cpus, thresholds, advice);
    add_memory_line(report, rule.memory, thresholds, advice);
    add_time_line(report, rule.time, thresholds, advice);
    const std::string remark = spell_requests(scheduler_of(run), run, advice.requests, advice.notes);
    if (!remark.empty() && advice.is_for_a_script) advice.notes.insert(advice.notes.begin(), remark);
    if (need.ran_to_end && !need.seen_whole) {
        advice.notes.emplace_back("Only part of the work was measured, so nothing is lowered.");
    } else if (const std::string caution = caution_about(report, thresholds);
               !advice.requests.empty() && !caution.empty()) {
        advice.notes.push_back(caution);
    }
    return advice;
}

}  // namespace sextant::analysis
