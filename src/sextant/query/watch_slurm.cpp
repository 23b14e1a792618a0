#include "sextant/query/watch_slurm.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/query/watch_rest.hpp"

namespace sextant::query {
namespace {

/// Slurm samples a job every 30 s by default, and each sstat calls on all the job's nodes.
constexpr double sstat_gap_s = 30;
constexpr double recorded_slurm_gap_s = 60;
/// When a recording shows that the job has begun or ended. The gap then doubles until it is the usual one.
constexpr double hurried_slurm_gap_s = 4;
constexpr std::size_t max_slurm_readings = 240;

}  // namespace

WatchedRecord::WatchedRecord(const std::string& id, const std::string& config, bool recorded,
                             const Context& context, FineInstant now)
    : question_{.config = config, .skip_log = true, .skip_profile = true, .skip_sstat = recorded},
      asked_at_(now),
      gap_s_(sstat_gap_s) {
    if (!id.empty()) question_.arguments = {id};
    ask(context, now);
    // A later job of that name is another job.
    if (!accounting::parse_job_id(id)) question_.arguments = {report().id};
}

bool WatchedRecord::has_ended() const {
    const auto goes_on = [](accounting::State state) {
        return is_active(state) || state == accounting::State::requeued;
    };
    if (!report().array) return !goes_on(report().row.state);
    return std::ranges::none_of(report().array->tasks, goes_on, &analysis::TaskFigures::outcome);
}

void WatchedRecord::ask(const Context& context, FineInstant now) {
    const RestTimer timer;
    JobResult answer = explain_job(question_, context);
    if (!answer.report.job) throw Error("the scheduler gave no record of job " + answer.report.id);
    rest_s_ = timer.rest_s();
    answer_ = std::move(answer);
    answered_at_ = counted_until_ = now;
    add_reading();
}

void WatchedRecord::add_reading() {
    const analysis::Figures& figures = report().last_run;
    if (question_.skip_sstat || report().row.state != accounting::State::running || report().array) {
        if (!has_ended()) readings_.clear();
        return;
    }
    SlurmReading reading{.elapsed_s = figures.elapsed_s.value_or(0)};
    for (const analysis::StepReport& step : report().steps) {
        // Of a running step, sstat gives what its tasks hold now.
        if (step.record != nullptr && is_active(step.record->state) && step.record->mem_total_bytes)
            reading.mem_bytes = reading.mem_bytes.value_or(0) + *step.record->mem_total_bytes;
    }
    if (reading.mem_bytes) reading.cpu_s = figures.cpu_s;
    if (!readings_.empty()) {
        const SlurmReading& before = readings_.back();
        if (before.cpu_s && reading.cpu_s && *reading.cpu_s >= *before.cpu_s &&
            reading.elapsed_s > before.elapsed_s)
            reading.cores = (*reading.cpu_s - *before.cpu_s) / (reading.elapsed_s - before.elapsed_s);
    }
    readings_.push_back(reading);
    if (readings_.size() > max_slurm_readings) readings_.pop_front();
}

// Else a fresh recording would be judged against a stale elapsed time.
void WatchedRecord::let_time_pass(FineInstant now) {
    const auto seconds = static_cast<std::int32_t>(std::clamp(now - counted_until_, 0.0, 1e6));
    counted_until_ += seconds;
    const auto advance = [&](accounting::Record& record) {
        if (record.state == accounting::State::running && record.elapsed_s &&
            *record.elapsed_s < INT32_MAX - seconds)
            record.elapsed_s = *record.elapsed_s + seconds;
    };
    for (auto& runs : answer_.records.run_storage) {
        for (accounting::Run& run : runs) {
            advance(run);
            if (run.detail) std::ranges::for_each(run.detail->steps, advance);
        }
    }
}

void WatchedRecord::update(const profile::Recording* recording, const Context& context, FineInstant now) {
    const bool is_recording = recording != nullptr && recording->state == profile::RecordingState::open;
    const bool began = is_recording && !was_recording_ && !report().run().started;
    // A script of many short steps must not hurry us each time.
    const bool stopped = !is_recording && recording != nullptr && (was_recording_ || !question_.skip_sstat) &&
                         now > hurried_at_ + recorded_slurm_gap_s;
    if (stopped) hurried_at_ = now;
    if (began || stopped) gap_s_ = hurried_slurm_gap_s;
    was_recording_ = is_recording;
    question_.skip_sstat = recording != nullptr;
    if (now >= asked_at_ + std::max(gap_s_, rest_s_)) {
        asked_at_ = now;
        gap_s_ = std::min(2 * gap_s_, recording != nullptr ? recorded_slurm_gap_s : sstat_gap_s);
        try {
            ask(context, now);
            trouble_.clear();
        } catch (const Error& error) {
            trouble_ = error.what();
            context.diagnostics.warning(trouble_);
        }
    }
    let_time_pass(now);
}

}  // namespace sextant::query
