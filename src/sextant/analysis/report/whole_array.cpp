#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>
#include <utility>

#include "sextant/analysis/figures/judge.hpp"
#include "sextant/analysis/figures/sampling.hpp"
#include "sextant/analysis/findings/cost.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/blind_spots.hpp"
#include "sextant/analysis/report/headline.hpp"
#include "sextant/analysis/report/task_failures.hpp"
#include "sextant/analysis/report/whole_job.hpp"
#include "sextant/base/text/lists.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"

// The tasks share one request, so it is judged by the most that any of them needs. Tasks that ended alike
// share one finding, which is that of one of them.
namespace sextant::analysis {
namespace {

/// The findings that hold for all tasks if they hold for the one that needs most, and what to call that one.
constexpr auto sizing_findings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"memory_near_limit", "The largest task"},
    {"shared_memory", "The largest task"},
    {"memory_over_request", "The largest task"},
    {"time_over_request", "The longest task"},
    {"idle_gpu", "The busiest task"},
    {"serial_program", "The busiest task"},
    {"low_cpu", "The busiest task"},
});

/// Its earlier runs count, and a task of unknown length is not brief.
bool succeeded_at_once(const Need& need) {
    return need.ran_to_end && need.time.at_most && *need.time.at_most < shortest_real_run_s;
}

class ArrayExplainer {
public:
    ArrayExplainer(std::span<const accounting::Job> jobs, const Thresholds& thresholds,
                   const JobContextOf& job_context_of)
        : jobs_(jobs),
          thresholds_(thresholds),
          job_context_of_(job_context_of),
          outputs_(jobs, job_context_of) {}

    JobReport explain() {
        const std::size_t busiest = measure_tasks();
        report_ = explain_job(&jobs_[busiest], std::nullopt, thresholds_);
        report_.id = std::to_string(jobs_.front().last().id.number);
        report_.need.ran_to_end &= needs_[busiest].ran_to_end;
        report_.hints.clear();
        explain_failures();
        explain_active_tasks();
        widen_need();
        judge_request();
        summarise_tasks(array_, report_.need.time.limit, report_.need.memory.limit);
        fold_tasks();
        report_.headline = headline_of(report_);
        return std::move(report_);
    }

private:
    [[nodiscard]] std::size_t place_of(const TaskFigures* task) const { return task - array_.tasks.data(); }

    /// Returns the place of the busiest of the tasks that show most.
    std::size_t measure_tasks() {
        std::size_t busiest = 0;
        std::tuple<bool, bool, bool, double, double> best;
        for (const accounting::Job& job : jobs_) {
            const accounting::Run& run = job.last();
            const Figures figures = figures_of(run);
            Need& need = needs_.emplace_back(need_of(job));
            TaskFigures task{.run = &run, .outcome = run.state, .output = outputs_.failure_of(job, need)};
            if (task.output && task.output->cause != nullptr) {
                need = judge_run(run, task.output->added_to({run.measured()})).need;
                add_earlier_runs(need, job);
            }
            task.ran_to_end = need.ran_to_end;
            if (need.time.timed_out) task.outcome = accounting::State::timeout;
            if (need.memory.killed && !is_active(run.state)) task.outcome = accounting::State::out_of_memory;
            if (run.started) task.elapsed_s = figures.elapsed_s;
            task.cpu_efficiency = figures.cpu_efficiency;
            task.cpu_bound = figures.cpu_bound;
            task.mem_peak_bytes = need.memory.peak;
            task.mem_bound = need.memory.bound;
            array_.tasks.push_back(task);

            const std::tuple rank(task.ran_to_end, run.started && !is_active(run.state),
                                  figures.elapsed_s >= thresholds_.min_elapsed_s,
                                  figures.gpu_utilization.value_or(0), need.cpu.busy.value_or(0));
            if (rank <= best) continue;
            best = rank;
            busiest = array_.tasks.size() - 1;
        }
        return busiest;
    }

    /// Adds the warnings of `example`, as those of its group.
    void explain_group(const TaskGroup& group, const TaskFigures* example) {
        const accounting::Job& job = jobs_[place_of(example)];
        JobContext job_context = job_context_of_ ? job_context_of_(job, OutputDepth::full) : JobContext();
        // One task's cause is not that of others whose output was not read.
        const bool is_unread =
            example->outcome == accounting::State::failed && !example->output && group.size() > 1;
        if (is_unread) job_context.printed.clear();
        JobReport one = explain_job(&job, std::nullopt, thresholds_, std::move(job_context));
        needs_[place_of(example)] = one.need;  // Its output may have shown a kill for memory.
        report_.job_context.now = one.job_context.now;
        const bool is_quoted = !report_.output;
        if (is_quoted) report_.output = one.output;

        constexpr std::size_t list_width = 24;
        constexpr std::size_t reason_width = 100;
        std::int64_t count = 0;
        for (const TaskFigures* task : group) count += task->count();
        std::string lead =
            fmt::format("Task{} {}", count == 1 ? "" : "s", shorten_list(list_tasks(group), list_width));
        if (group.size() > 1 && example->run->started)
            lead += fmt::format(", such as {}", example->run->id.index);
        if (example->output && example->outcome == accounting::State::failed &&
            outputs_.failed_unread() > 0) {
            lead += fmt::format(" ({} of those read)",
                                format_percent(static_cast<double>(group.size()) /
                                               static_cast<double>(outputs_.failed_read())));
        }
        for (Finding& finding : one.findings) {
            const std::string_view code = finding.rule->code;
            const bool is_news = code == "pending" || code == "hang" ||
                                 finding.severity == Severity::critical || code == "failed" ||
                                 (is_active(example->outcome) && finding.severity == Severity::warning);
            if (!is_news) continue;
            finding.message = fmt::format("{}: {}", lead, finding.message);
            if (code == "failed" && !is_quoted && one.output && one.output->says_why() &&
                !one.output->clause_quotes_reason())
                finding.message +=
                    fmt::format(" It printed \"{}\".", shorten(one.output->reason, reason_width));
            if (code == "failed" && is_unread && outputs_.failed_unread() > 0 && report_.output)
                finding.remedy =
                    "Their output was not read, as so many failed. Those that were read are spread evenly "
                    "over the array.";
            findings_.push_back(std::move(finding));
        }
    }

    void explain_failures() {
        constexpr std::size_t max_groups = 5;
        const std::vector<TaskGroup> groups = group_failures(array_.tasks);
        for (const TaskGroup& group : std::span(groups).first(std::min(groups.size(), max_groups))) {
            // Only if the busiest hung did they all.
            const bool may_hang = group.front()->outcome == accounting::State::timeout;
            explain_group(group, may_hang ? *std::ranges::max_element(group, {}, &TaskFigures::cpu_efficiency)
                                          : group.front());
        }
        if (groups.size() > max_groups) {
            report_.hints.push_back(fmt::format("Tasks failed in {}; --table tasks lists each.",
                                                count_of(groups.size() - max_groups, "more way")));
        }
    }

    void explain_active_tasks() {
        TaskGroup running;
        std::map<std::string_view, TaskGroup> waiting;
        for (const TaskFigures& task : array_.tasks) {
            if (task.outcome == accounting::State::running) running.push_back(&task);
            if (task.outcome == accounting::State::pending)
                waiting[task.run->submission().reason.view()].push_back(&task);
        }
        for (const auto& [reason, group] : waiting) explain_group(group, group.front());
        if (running.empty()) return;
        const TaskFigures* longest = *std::ranges::max_element(running, {}, &TaskFigures::elapsed_s);
        const TaskFigures* largest = *std::ranges::max_element(running, {}, &TaskFigures::mem_peak_bytes);
        explain_group({longest}, longest);
        if (largest != longest && largest->mem_peak_bytes) explain_group({largest}, largest);
    }

    void widen_need() {
        std::int64_t all = 0;
        for (const TaskFigures& task : array_.tasks) {
            all += task.count();
            any_active_ |= is_active(task.outcome);
            if (!task.ran_to_end) unfinished_ += task.count();
        }
        mostly_unfinished_ = 2 * unfinished_ > all || outputs_.doubts_unread_tasks();
        Need& need = report_.need;
        std::optional<double> working_peak;
        for (const Need& other : needs_) {
            if (!succeeded_at_once(other)) working_peak = std::max(working_peak, other.memory.peak);
        }
        for (const TaskFigures& task : array_.tasks) {
            Need other = needs_[place_of(&task)];
            // A task that found nothing to do is too short to be sampled.
            if (succeeded_at_once(other) && other.memory.peak <= working_peak) continue;
            // Even if it failed in the end, a requeued task has shown how long it can run.
            for (const accounting::Run* run : jobs_[place_of(&task)].runs)
                other.time.at_least =
                    std::max<std::optional<double>>(other.time.at_least, run->elapsed_s.get());
            add_other_task(need, other, is_active(task.outcome) || (mostly_unfinished_ && !task.ran_to_end));
            if (other.memory.killed) {
                need.memory.killed = true;
                need.memory.killed_at_bytes =
                    std::max(need.memory.killed_at_bytes, other.memory.killed_at_bytes);
            }
            need.time.timed_out |= other.time.timed_out;
        }
        need.ran_to_end &= !need.memory.killed && !need.time.timed_out;
        if (mostly_unfinished_ && !any_active_) need.cpu.bound |= Bound::lower;
    }

    void judge_request() {
        if (report_.need.ran_to_end) {
            apply_rules(report_, thresholds_);
            for (Finding& finding : report_.findings) {
                const auto sizing = std::ranges::find(sizing_findings, finding.rule->code,
                                                      &std::pair<std::string_view, std::string_view>::first);
                if (sizing == sizing_findings.end()) continue;
                for (const std::string_view subject : {"The job", "The fullest node"}) {
                    const bool is_task = subject == "The job" || report_.run().nodes.value_or(1) == 1;
                    if (is_task && finding.message.starts_with(subject))
                        finding.message.replace(0, subject.size(), sizing->second);
                }
                findings_.push_back(std::move(finding));
            }
        }
        rank_findings(findings_);
        report_.findings = std::move(findings_);

        const bool any_killed = report_.need.memory.killed || report_.need.time.timed_out;
        if (!any_killed && (any_active_ || mostly_unfinished_)) {
            report_.advice = {};
            if (report_.need.ran_to_end) {
                report_.advice.notes.emplace_back(
                    any_active_ ? "No advice until all tasks have ended: the rest may need more."
                                : "No advice: most tasks did not run to their end, and may need more.");
            }
            return;
        }
        report_.array.emplace();
        report_.advice = advise_job(report_, thresholds_);
        if (!any_killed && unfinished_ > 0 && !report_.advice.requests.empty()) {
            report_.advice.notes.emplace_back("Tasks that did not finish may need more.");
        }
    }

    /// From here on the report's figures are those of the whole.
    void fold_tasks() {
        report_.row = array_row(jobs_);
        report_.row.run = &report_.job.value().last();
        report_.last_run = report_.row.figures;
        report_.steps.clear();
        TaskGroup failed;
        JobRow::Spread& spread = report_.row.spread.value();
        spread.failed = 0;
        for (const TaskFigures& task : array_.tasks) {
            if (!is_task_failure(task.outcome)) continue;
            failed.push_back(&task);
            spread.failed += task.count();
        }
        spread.failed_tasks = list_tasks(failed);

        if (any_active_) report_.verdict = "It has not ended, so it is too early to judge.";
        if (!any_active_ && mostly_unfinished_)
            report_.verdict = "Too few tasks ran to their end to judge it.";
        if (report_.run().started) {
            report_.hints.push_back(
                fmt::format("This covers {} {}; see also --table tasks, or \"sextant job {}\".",
                            spread.tasks == 1 ? "its" : "all", count_of(spread.tasks, "task"),
                            (failed.empty() ? report_.run() : *failed.front()->run).id_text()));
        }
        if (report_.need.ran_to_end && report_.need.memory.peak && report_.need.memory.partial &&
            report_.last_run.mem_source != accounting::MemorySource::largest_process && !any_active_) {
            report_.hints.push_back(how_memory_is_sampled(report_.run()) + ", so true peaks may be higher.");
        }
        report_.array = std::move(array_);
    }

    std::span<const accounting::Job> jobs_;
    const Thresholds& thresholds_;
    const JobContextOf& job_context_of_;
    TaskOutputs outputs_;
    JobReport report_;
    ArrayReport array_;
    std::vector<Need> needs_;  ///< Of each task.
    Findings findings_;
    std::int64_t unfinished_ = 0;
    bool any_active_ = false;
    bool mostly_unfinished_ = false;
};

}  // namespace

JobReport explain_array(std::span<const accounting::Job> tasks, const Thresholds& thresholds,
                        const JobContextOf& job_context_of) {
    return ArrayExplainer(tasks, thresholds, job_context_of).explain();
}

}  // namespace sextant::analysis
