// The part of job_row.hpp that makes one row of many jobs.

#include <algorithm>
#include <utility>
#include <vector>

#include "sextant/analysis/figures/job_row.hpp"

namespace sextant::analysis {
namespace {

// The state that a group is shown in: that it is still at work, else the worst of how its members ended.
int urgency_of(accounting::State state) {
    if (is_active(state)) return state == accounting::State::running ? 5 : 4;
    if (is_task_failure(state)) return 3;
    if (state == accounting::State::unknown) return 0;
    return state == accounting::State::completed ? 1 : 2;
}

template <typename Number>
void lower_to(std::optional<Number>& least, const std::optional<Number>& value) {
    if (value && (!least || *value < *least)) least = value;
}

void fold_row(JobRow& whole, const JobRow& member) {
    if (urgency_of(member.state) > urgency_of(whole.state)) whole.state = member.state;
    lower_to(whole.submit, member.submit);
    lower_to(whole.start, member.start);
    whole.end = is_active(whole.state) ? std::nullopt : std::max(whole.end, member.end);
    whole.runs = whole.runs.value_or(0) + member.runs.value_or(0);
    Figures& figures = whole.figures;
    add_amounts(figures, member.figures);
    figures.time_efficiency = figures.time.ratio();
    figures.gpu_mem_bytes = std::max(figures.gpu_mem_bytes, member.figures.gpu_mem_bytes);
    figures.gpu_mem_efficiency = std::max(figures.gpu_mem_efficiency, member.figures.gpu_mem_efficiency);
}

void widen_spread(JobRow::Spread& spread, const JobRow& task) {
    const accounting::JobId& id = task.run->id;
    spread.tasks += id.kind == accounting::JobId::Kind::array_range ? id.index : 1;
    if (!task.run->started || is_active(task.state)) return;
    lower_to(spread.elapsed_min_s, task.figures.elapsed_s);
    lower_to(spread.cpu_efficiency_min, task.figures.cpu_efficiency);
    lower_to(spread.mem_peak_min_bytes, task.figures.mem_peak_bytes);
    spread.elapsed_max_s = std::max(spread.elapsed_max_s, task.figures.elapsed_s);
    spread.cpu_efficiency_max = std::max(spread.cpu_efficiency_max, task.figures.cpu_efficiency);
}

}  // namespace

bool is_task_failure(accounting::State state) {
    return state >= accounting::State::failed && state <= accounting::State::out_of_memory;
}

// The tasks share one request, so the row describes a task: the mean for time, the largest for memory.
JobRow array_row(std::span<const accounting::Job> tasks) {
    JobRow whole{.kind = JobRow::Kind::array, .run = &tasks.front().last()};
    Figures& figures = whole.figures;
    JobRow::Spread spread;
    std::vector<std::uint32_t> failed;
    double started = 0;
    double waited = 0;
    double queued = 0;
    bool any_peak_unsure = false;
    for (const accounting::Job& job : tasks) {
        const JobRow task = row_of(job);
        fold_row(whole, task);
        widen_spread(spread, task);
        started += task.figures.elapsed_s && job.first().started ? 1 : 0;
        waited += task.figures.wait_s ? 1 : 0;
        queued += task.figures.eligible_wait_s ? 1 : 0;
        any_peak_unsure |= task.run->started && may_be_higher(task.figures.mem_bound);
        if (is_task_failure(task.state) && task.run->id.kind == accounting::JobId::Kind::array_task)
            failed.push_back(task.run->id.index);
        figures.cpus = std::max(figures.cpus, task.figures.cpus);
        figures.gpus = std::max(figures.gpus, task.figures.gpus);
        if (figures.mem_alloc_bytes && task.figures.mem_peak_bytes <= figures.mem_peak_bytes) continue;
        if (task.figures.mem_peak_bytes < figures.mem_peak_bytes) continue;
        take_memory(figures, task.figures);
    }
    if (any_peak_unsure) figures.mem_bound |= Bound::lower;
    if (figures.eligible_wait_s) *figures.eligible_wait_s /= queued;
    if (figures.elapsed_s && started > 0) *figures.elapsed_s /= started;
    if (figures.wait_s) *figures.wait_s /= waited;
    spread.failed = static_cast<std::int64_t>(failed.size());
    spread.failed_tasks = accounting::compress_tasks(failed);
    whole.spread = std::move(spread);
    return whole;
}

// The parts run side by side, so their sizes add up and their times do not.
JobRow het_row(std::span<const JobRow> parts) {
    JobRow whole{.kind = JobRow::Kind::het_job, .run = parts.front().run};
    Figures& figures = whole.figures;
    Ratio memory;
    std::optional<double> elapsed_s;
    std::optional<double> wait_s;
    std::optional<double> eligible_wait_s;
    for (const JobRow& part : parts) {
        fold_row(whole, part);
        for (const auto size :
             {&Figures::cpus, &Figures::gpus, &Figures::mem_peak_bytes, &Figures::mem_alloc_bytes}) {
            add_known(figures.*size, part.figures.*size);
        }
        if (part.figures.mem_efficiency)
            memory += {part.figures.mem_peak_bytes.value_or(0), part.figures.mem_alloc_bytes.value_or(0)};
        figures.mem_source = std::max(figures.mem_source, part.figures.mem_source);
        elapsed_s = std::max(elapsed_s, part.figures.elapsed_s);
        wait_s = std::max(wait_s, part.figures.wait_s);
        eligible_wait_s = std::max(eligible_wait_s, part.figures.eligible_wait_s);
        figures.mem_bound |= part.figures.mem_bound;
    }
    figures.mem_efficiency = memory.ratio();
    figures.elapsed_s = elapsed_s;
    figures.wait_s = wait_s;
    figures.eligible_wait_s = eligible_wait_s;
    whole.runs = parts.front().runs;
    return whole;
}

}  // namespace sextant::analysis
