#include "sextant/scheduler/slurm/text_log/assembler.hpp"
#include "sextant/scheduler/slurm/text_log/units.hpp"

#include <algorithm>
#include <utility>

namespace sextant::accounting {
namespace {

constexpr std::size_t log_steps_searched = 8;

std::uint64_t log_key(std::uint32_t high, std::uint32_t low) {
    return (std::uint64_t{high} << 32U) | low;
}

std::uint32_t logged_start(const LogRecord& record) {
    return record.time - std::min(record.time, record.elapsed);
}

bool is_below_mean(const LogExtreme& extreme) {
    constexpr double rounding = 1.001;  // A mean passed through a 32-bit float.
    return extreme.value && extreme.mean && *extreme.value * rounding < static_cast<double>(*extreme.mean);
}

LogSpans& spans_of(LogJob& job) {
    if (!job.spans) job.spans = std::make_unique<LogSpans>();
    return *job.spans;
}

/// The logged interval comes from one clock that all jobs share, so only event times are used.
void suspend_or_resume(LogJob& job, std::uint32_t time, bool suspends) {
    auto& spans = spans_of(job).suspensions;
    const bool is_suspended = !spans.empty() && spans.back().end == 0;
    if (suspends && !is_suspended) spans.push_back({time, 0, 0, {}});
    if (!suspends && is_suspended) spans.back().end = time;
    if (!job.terminated) job.state = log_state(suspends ? State::suspended : State::running);
}

}  // namespace

void LogAssembler::apply(const LogRecord& record, std::uint32_t file, std::uint64_t line,
                         const LogListener& listener) {
    listener_ = &listener;
    file_ = file;
    line_ = line;
    const std::uint32_t index = find_job(record);
    LogJob& job = jobs_[index];
    if (record.type != LogRecord::Type::start && !job.has_start)
        remark(LogRemark::Kind::before_start, record);
    if (record.has_blank_in_name) remark(LogRemark::Kind::blank_in_name, record);
    if (record.lacks_fields) remark(LogRemark::Kind::few_fields, record);
    job.last_event = std::max(job.last_event, record.time);
    switch (record.type) {
        case LogRecord::Type::start:
            start(job, record);
            break;
        case LogRecord::Type::step:
            step(index, record);
            break;
        case LogRecord::Type::suspend:
            pauses_.emplace_back(index, record.time, record.state == log_state(State::suspended));
            break;
        case LogRecord::Type::terminated:
            terminate(job, record);
            break;
    }
}

std::deque<LogJob> LogAssembler::finish() {
    std::stable_sort(pauses_.begin(), pauses_.end(), [](const auto& first, const auto& second) {
        return std::get<1>(first) < std::get<1>(second);
    });
    for (const auto& [job, time, suspends] : pauses_) suspend_or_resume(jobs_[job], time, suspends);
    std::erase_if(jobs_, [](const LogJob& job) { return job.discarded; });
    return std::move(jobs_);
}

std::uint32_t LogAssembler::create_job(const LogRecord& record) {
    LogJob& job = jobs_.emplace_back();
    job.id = record.job;
    job.submit = record.submit;
    job.uid = record.uid;
    job.gid = record.gid;
    job.partition = pool_.keep(record.partition);
    job.block = pool_.keep(record.block);
    return static_cast<std::uint32_t>(jobs_.size() - 1);
}

std::uint32_t LogAssembler::find_job(const LogRecord& record) {
    const auto [entry, is_new] = newest_.try_emplace(record.job);
    std::uint32_t& newest = entry->second;
    if (is_new) return newest = create_job(record);

    LogJob& known = jobs_[newest];
    if (known.submit == 0 && record.type == LogRecord::Type::start) {
        known.discarded = true;
        return newest = create_job(record);
    }
    if (known.submit == record.submit) return newest;
    if (const auto older = superseded_.find(log_key(record.job, record.submit)); older != superseded_.end()) {
        return older->second;
    }
    if (known.submit == 0) {
        known.submit = record.submit;
        return newest;
    }

    const std::uint32_t created = create_job(record);
    const bool is_newest = record.submit > known.submit || record.type == LogRecord::Type::start;
    const std::uint32_t older = is_newest ? std::exchange(newest, created) : created;
    jobs_[older].superseded = true;
    superseded_[log_key(record.job, jobs_[older].submit)] = older;
    return created;
}

void LogAssembler::start(LogJob& job, const LogRecord& record) {
    // Later controllers write one START while the job waits, and another when it gets its nodes.
    const bool was_waiting = job.state == log_state(State::pending) && (job.nodes.empty() || job.start == 0);
    if (job.has_start && !job.resizing && !was_waiting) {
        remark(LogRemark::Kind::conflict, record);
        return;
    }
    if (record.time != 0 && (!job.resizing || job.start == 0)) job.start = record.time;
    if (record.nodes != "(null)") job.nodes = pool_.keep(record.nodes);
    job.name = pool_.keep(record.name);
    job.account = pool_.keep(record.account);
    job.track_steps = record.track_steps;
    job.priority = record.priority;
    job.cpus = record.cpus;
    job.has_start = true;
    job.resizing = false;
}

LogStep* LogAssembler::find_step(std::uint32_t job_index, std::uint32_t id) {
    auto& steps = jobs_[job_index].steps;
    for (std::size_t index = 0; index < std::min(steps.size(), log_steps_searched); ++index) {
        if (steps[index].id == id) return &steps[index];
    }
    if (steps.size() <= log_steps_searched) return nullptr;
    const auto found = late_steps_.find(log_key(job_index, id));
    return found == late_steps_.end() ? nullptr : &steps[found->second];
}

LogStep& LogAssembler::create_step(std::uint32_t job_index, const LogRecord& record) {
    LogJob& job = jobs_[job_index];
    if (job.steps.size() >= log_steps_searched) {
        late_steps_[log_key(job_index, record.step)] = static_cast<std::uint32_t>(job.steps.size());
    }
    if (job.steps.size() == job.steps.capacity()) {
        // Most jobs have two or three steps, and room for four would be wasted on millions of them.
        job.steps.reserve(std::max<std::size_t>(2, job.steps.size() * 3 / 2));
    }
    LogStep& step = job.steps.emplace_back();
    step.id = record.step;
    const std::string_view nodes = record.nodes != "(null)" ? record.nodes : "";
    if (keep_steps_) {
        step.detail = std::make_unique<LogStepDetail>(LogStepDetail{.nodes = pool_.keep(nodes),
                                                                    .account = pool_.keep(record.account),
                                                                    .start = logged_start(record)});
    }
    if (job.start == 0) job.start = logged_start(record);
    if (job.nodes.empty()) job.nodes = pool_.keep(nodes);
    if (!job.has_start && job.account.empty()) job.account = pool_.keep(record.account);
    return step;
}

void LogAssembler::take_detail(LogStepDetail& detail, const LogRecord& record) {
    if (detail.name.view() != record.name) detail.name = pool_.keep(record.name);
    detail.wait_status = record.wait_status.value_or(log_minus_one);
    detail.cpus = record.cpus;
    detail.elapsed = record.elapsed;
    detail.usage = record.usage;
}

void LogAssembler::step(std::uint32_t job_index, const LogRecord& record) {
    LogStep* step = find_step(job_index, record.step);
    if (step == nullptr) {
        step = &create_step(job_index, record);
    } else if (record.state == log_state(State::running)) {
        return;
    } else if (step->finished()) {
        remark(LogRemark::Kind::conflict, record);
        return;
    }
    const auto& extremes = record.usage.extremes;
    step->state = record.state;
    step->tasks = record.tasks;
    step->cpu = record.cpu;
    step->max_rss = extremes[log_rss].value;
    step->mean_rss = extremes[log_rss].mean;
    step->below_mean = {is_below_mean(extremes[log_vsize]), is_below_mean(extremes[log_rss])};
    step->file = file_;
    if (step->finished()) {
        step->end = record.time;
        step->elapsed = record.elapsed;
        step->shows_bytes = shows_bytes(record);
    }
    if (step->detail) take_detail(*step->detail, record);

    LogJob& job = jobs_[job_index];
    if (job.step_status == 0) job.step_status = record.wait_status.value_or(log_minus_one);
    if (job.terminated) return;
    if (step->finished()) job.killed_by = record.killed_by;
    job.state = log_state(State::running);
}

void LogAssembler::terminate(LogJob& job, const LogRecord& record) {
    if (job.terminated) {
        const bool node_failed = record.state == log_state(State::node_fail);
        if (node_failed) job.state = record.state;
        remark(node_failed ? LogRemark::Kind::repeated_node_fail : LogRemark::Kind::conflict, record);
        return;
    }
    if (!job.has_start && job.earlier_sizes().empty() && (record.elapsed != 0 || job.start == 0)) {
        job.start = logged_start(record);
    }
    if ((record.state & log_resizing) != 0) {
        const std::uint32_t since =
            job.earlier_sizes().empty() ? logged_start(record) : job.earlier_sizes().back().end;
        if (record.time > since)
            spans_of(job).earlier_sizes.push_back({since, record.time, job.cpus, job.nodes});
        job.resizing = true;
        job.state = log_state(State::running);
        return;
    }
    job.terminated = true;
    job.end = record.time;
    job.logged_elapsed = record.elapsed;
    if (!job.earlier_sizes().empty())
        job.logged_elapsed = record.time - std::min(record.time, job.earlier_sizes().back().end);
    job.state = record.state;
    job.killed_by = record.killed_by;
    job.wait_status = record.wait_status;
}

}  // namespace sextant::accounting
