#include "sextant/analysis/advice/replay.hpp"

#include <algorithm>

namespace sextant::analysis {
namespace {

using accounting::Run;

Instant submitted_at(const Run* run) {
    return run->submit.value_or(run->start.value_or(0));
}

void add_to_score(ReplayScore& score, const Recommendation& advice, std::optional<double> used,
                  double weight) {
    if (!used) return;
    ++score.completed;
    if (advice.amount) ++score.advised;
    const bool killed = advice.changes_request() && used > advice.amount &&
                        !(advice.requested && advice.amount > advice.requested);
    if (killed) ++score.killed;
    if (!advice.requested) return;
    const double reserved = advice.amount.value_or(*advice.requested) + (killed ? *advice.requested : 0);
    score.reserved += {reserved * weight, *advice.requested * weight};
}

std::optional<double> if_changed(const Recommendation& advice) {
    return advice.changes_request() ? advice.amount : std::nullopt;
}

void replay_job(const RecurringJob& job, const HistoryQuery& query, Replay& replay) {
    std::vector<const Run*> by_submission = job.runs;
    std::ranges::stable_sort(by_submission, {}, submitted_at);
    Evidence evidence(query.without);
    auto unseen = job.runs.begin();
    for (const Run* run : by_submission) {
        if (run->state != accounting::State::completed) continue;
        for (; unseen != job.runs.end() && (*unseen)->end.value_or(0) < submitted_at(run); ++unseen) {
            if ((*unseen)->end)
                evidence.learn(**unseen, need_in_history(job, **unseen, true, query.thresholds));
        }
        const Need need = job.need_of(*run);
        Asked asked = asked_by(*run, need);
        asked.may_lower_cpus = has_one_task(*run, need);
        const Recommendations advice = evidence.advise(asked, query.thresholds, query.min_runs);
        replay.runs.push_back(
            {run, if_changed(advice.time), if_changed(advice.memory), if_changed(advice.cpus)});
        add_to_score(replay.scores[0], advice.time, need.time.at_least, run->cpus.value_or(1));
        add_to_score(replay.scores[1], advice.memory, need.memory.peak,
                     run->elapsed_s.value_or(0) * asked.nodes);
    }
}

}  // namespace

Replay replay_history(const std::vector<RecurringJob>& jobs, const HistoryQuery& query) {
    Replay replay;
    for (const RecurringJob& job : jobs) replay_job(job, query, replay);
    std::ranges::stable_sort(replay.runs, {}, [](const ReplayedRun& each) { return submitted_at(each.run); });
    return replay;
}

}  // namespace sextant::analysis
