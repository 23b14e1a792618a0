#include "sextant/analysis/advice/history.hpp"

#include <fmt/format.h>

#include <functional>
#include <utility>

#include "sextant/analysis/report/job_report.hpp"

namespace sextant::analysis {
namespace {

/// Sums what the completed runs requested of one resource, each weighted by how much of it they held.
class Reserved {
public:
    void add(std::optional<double> requested, double weight) {
        if (!requested) return;
        add_known(total_, *requested * weight);
        weight_ += weight;
    }

    [[nodiscard]] std::optional<double> saved_by(const Recommendation& advice) const {
        return total_ && advice.amount ? std::optional(*total_ - (*advice.amount * weight_)) : std::nullopt;
    }

private:
    std::optional<double> total_;
    double weight_ = 0;
};

HistoryAdvice advise_recurring_job(const RecurringJob& job, const HistoryQuery& query) {
    Evidence evidence;
    Asked asked;
    bool one_task = false;
    Reserved time;
    Reserved memory;
    Reserved cpus;
    const bool any_completed = has_completed_run(job);
    for (const accounting::Run* run : job.runs) {
        const Need need = need_in_history(job, *run, any_completed, query.thresholds);
        evidence.learn(*run, need);
        asked = asked_by(*run, need);
        one_task = has_one_task(*run, need) || job.step.engine != accounting::Engine::none;
        if (run->state != accounting::State::completed) continue;
        time.add(asked.time_s, run->cpus.value_or(1));
        memory.add(asked.mem_bytes, run->elapsed_s.value_or(0) * asked.nodes);
        cpus.add(asked.cpus, run->elapsed_s.value_or(0));
    }
    const Recommendations advice = evidence.advise(asked, query.thresholds, query.min_runs);
    return {advice,
            &job,
            one_task,
            time.saved_by(advice.time),
            memory.saved_by(advice.memory),
            cpus.saved_by(advice.cpus)};
}

}  // namespace

std::string HistoryAdvice::caution() const {
    std::string text;
    if (time.is_lower_bound)
        text = memory.is_lower_bound ? "may need more time and memory" : "may need more time";
    if (memory.is_lower_bound && !time.is_lower_bound) text = "may need more memory";
    for (const auto& [name, advice] : {std::pair("time", &time), std::pair("memory", &memory)}) {
        if (advice->amount || advice->runs == 0) continue;
        text += fmt::format("{}no advice on {}: {}", text.empty() ? "" : "; ", name, advice->why_withheld());
    }
    return text;
}

bool has_completed_run(const RecurringJob& job) {
    return std::ranges::count(job.runs, accounting::State::completed, &accounting::Run::state) > 0;
}

Need need_in_history(const RecurringJob& recurring, const accounting::Run& run, bool others_completed,
                     const Thresholds& thresholds) {
    Need need = recurring.need_of(run);
    if (need.memory.is_virtual != recurring.runs.back()->has_virtual_limit()) need.memory = {};
    if (need.time.hung) need.time = {.limit = need.time.limit};
    if (!others_completed || run.measured() != nullptr || need.ran_to_end ||
        need.cpu.busy.value_or(1) >= thresholds.busy_cores)
        return need;
    const accounting::Run* const only_run = &run;
    const accounting::Job job{{&only_run, 1}};
    if (explain_job(&job, std::nullopt, thresholds).finding("hang") != nullptr)
        need.time = {.limit = need.time.limit};
    return need;
}

std::vector<HistoryAdvice> advise_from_history(const std::vector<RecurringJob>& jobs,
                                               const HistoryQuery& query) {
    std::vector<HistoryAdvice> all;
    for (const RecurringJob& job : jobs) {
        if (job.runs.size() < query.min_runs) continue;
        const HistoryAdvice advice = advise_recurring_job(job, query);
        if (advice.runs() >= query.min_runs) all.push_back(advice);
    }
    std::ranges::stable_sort(all, std::greater(), [](const HistoryAdvice& each) {
        return each.saved_reserved_core_s.value_or(0) + each.saved_core_s.value_or(0);
    });
    return all;
}

}  // namespace sextant::analysis
