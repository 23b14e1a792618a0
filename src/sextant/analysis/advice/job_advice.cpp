#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sextant/analysis/advice/rounding.hpp"
#include "sextant/analysis/job_report.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

std::string margin_text(double factor) {
    return fmt::format("+ {:.0f}%", 100 * (factor - 1));
}

Request count_request(const char* option, double count, std::string basis) {
    return {option, fmt::format("{:.0f}", count), std::move(basis), count};
}

void advise_job_memory(const JobReport& report, bool ran_to_end, const Thresholds& thresholds,
                       Advice& advice) {
    const auto limit = report.node_memory_bytes();
    if (report.finding("out_of_memory") != nullptr) {
        if (!limit) return;
        const double bytes = round_up_memory(*limit * thresholds.retry_factor);
        advice.requests.push_back({"mem", spell_memory(bytes),
                                   fmt::format("{} ran out; a guess of {:g} times that", format_bytes(*limit),
                                               thresholds.retry_factor),
                                   bytes, true});
        return;
    }
    if (!report.fullest_node) return;
    const auto& fullest = *report.fullest_node;
    const double bytes = round_up_memory(fullest.bytes * thresholds.memory_margin);
    // Only a whole run, fully recorded, can show that less would do.
    const bool complete = ran_to_end && report.finding("missing_data") == nullptr;
    if (!complete && !(limit && bytes > *limit)) return;
    if (!fullest.exact && limit && fullest.bytes > *limit) {
        advice.notes.emplace_back(
            "Accounting gives too loose a bound on memory to advise from. A profile would tell.");
        return;
    }
    if (report.run().may_have_whole_nodes()) {
        advice.notes.push_back(
            fmt::format("On whole nodes unused memory costs nothing. On shared ones, --mem={} would do.",
                        spell_memory(bytes)));
        return;
    }
    advice.requests.push_back(
        {"mem", spell_memory(bytes),
         fmt::format("fullest node's peak {}{} {}", fullest.exact ? "" : "at most ",
                     format_bytes(fullest.bytes), margin_text(thresholds.memory_margin)),
         bytes, !complete});
    if (report.finding("memory_growth") != nullptr) {
        advice.notes.emplace_back("Memory grew during the run, so a longer one will need more.");
    }
}

void advise_job_time(const JobReport& report, bool ran_to_end, const Thresholds& thresholds, Advice& advice) {
    const auto elapsed = report.run().elapsed_s ? report.run().time_needed_s() : report.last_run.elapsed_s;
    if (!elapsed) return;
    if (report.run().state == accounting::State::timeout) {
        const double limit = report.run().limit_s ? *report.run().limit_s : *elapsed;
        const double seconds = round_up_time(limit * thresholds.retry_factor);
        advice.requests.push_back({"time", spell_time(seconds),
                                   fmt::format("{} ran out; a guess of {:g} times that",
                                               format_duration(limit), thresholds.retry_factor),
                                   seconds, true});
    } else if (ran_to_end) {
        // Starting and cleaning up can take a minute on a bad day, however short the work.
        const double spare = *elapsed * (thresholds.time_margin - 1);
        const double seconds = round_up_time(*elapsed + std::max(spare, 60.0));
        advice.requests.push_back(
            {"time", spell_time(seconds),
             fmt::format("took {} {}", format_duration(*elapsed),
                         spare < 60 ? "+ a minute" : margin_text(thresholds.time_margin)),
             seconds});
    }
}

/// The most cores that any one task kept busy for a sample.
double busiest_task_cores(const Timeline& timeline) {
    double cores = 0;
    for (const auto& step : timeline.steps) {
        for (const auto& track : step.ranks) {
            for (const double busy : track["cpu_s"]) cores = busy > cores ? busy : cores;
        }
    }
    return cores;
}

void advise_job_cpus(const JobReport& report, Advice& advice) {
    const auto& run = report.run();
    if (report.finding("serial_program") != nullptr) {
        if (run.nodes.value_or(1) > 1)
            advice.requests.push_back(count_request("nodes", 1, "the program is serial"));
        advice.requests.push_back(count_request("ntasks", 1, "about one CPU was busy"));
        advice.requests.push_back(count_request("cpus-per-task", 1, "about one CPU was busy"));
        return;
    }
    const Finding* idle_nodes = report.finding("idle_node");
    const auto idle = static_cast<std::size_t>(idle_nodes != nullptr ? idle_nodes->amount.value_or(0) : 0);
    if (idle > 0 && run.nodes && static_cast<std::size_t>(*run.nodes) > idle) {
        advice.requests.push_back(count_request("nodes", *run.nodes - static_cast<double>(idle),
                                                count_of(idle, "node") + " did no work"));
    }
    if (report.finding("low_cpu") == nullptr || !report.profile || !run.cpus) return;
    if (report.last_run.mem_source != accounting::MemorySource::profile) return;
    const auto& timeline = report.profile->timeline;
    double tasks = 1;
    for (const auto& step : report.steps) {
        if (step.id.kind != StepId::Kind::external)
            tasks = std::max(tasks, static_cast<double>(step.tasks.value_or(1)));
    }
    const double busiest = busiest_task_cores(timeline);
    // Sampling jitter puts a single thread a little over one core.
    const double per_task = std::max(1.0, std::ceil(busiest / 1.1));
    const bool steps_overlapped = std::any_of(timeline["cpu_s"].mean.begin(), timeline["cpu_s"].mean.end(),
                                              [&](double cores) { return cores > 1.1 * tasks * per_task; });
    if (steps_overlapped || tasks * per_task * 2 > *run.cpus) return;
    advice.requests.push_back(count_request("ntasks", tasks, "as in the widest step"));
    advice.requests.push_back(count_request(
        "cpus-per-task", per_task, fmt::format("no task used more than {} cores", format_number(busiest))));
    if (run.may_have_whole_nodes()) {
        advice.notes.push_back(fmt::format("Without --exclusive the job would hold {:.0f} CPUs, not {}.",
                                           tasks * per_task, *run.cpus));
    }
}

}  // namespace

Advice advise_job(const JobReport& report, const Thresholds& thresholds) {
    Advice advice;
    const auto& run = report.run();
    if (report.job && (!run.started || accounting::is_active(run.state))) return advice;
    const bool cut_short = report.finding("failed") != nullptr || report.finding("out_of_memory") != nullptr;
    const bool ran_to_end =
        !cut_short && (run.state == accounting::State::completed || run.state == accounting::State::unknown);

    if (ran_to_end) advise_job_cpus(report, advice);
    advise_job_memory(report, ran_to_end, thresholds, advice);
    advise_job_time(report, ran_to_end && report.finding("missing_data") == nullptr, thresholds, advice);
    if (!ran_to_end) {
        advice.notes.emplace_back(
            "The run was cut short, so what it used is only a lower bound on what it needs.");
    } else if (run.state == accounting::State::unknown && !advice.requests.empty()) {
        advice.notes.emplace_back("This rests on one run, and assumes that it finished.");
    } else if (!advice.requests.empty()) {
        advice.notes.emplace_back("This rests on one run; \"sextant advise\" weighs many.");
    }
    return advice;
}

}  // namespace sextant::analysis
