#include "sextant/model/recorded_job.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/model/scheduler.hpp"

namespace sextant::accounting {
namespace {

template <typename Number>
Maybe<Number> if_it_fits(std::optional<std::int64_t> value) {
    if (!value || !std::in_range<Number>(*value)) return {};
    return static_cast<Number>(*value);
}

Step record_of_step(const profile::RecordedStep& recorded, TextPool& pool) {
    Step step;
    step.id = recorded.id;
    step.name = pool.keep(recorded.command);
    step.start = static_cast<Instant>(recorded.period.from);
    step.nodes = if_it_fits<std::int32_t>(recorded.node_count);
    step.tasks = if_it_fits<std::int32_t>(recorded.tasks);
    step.cpus = if_it_fits<std::int32_t>(recorded.cpus);
    step.exit_code = if_it_fits<std::int16_t>(recorded.exit_code);
    step.signal = if_it_fits<std::uint8_t>(recorded.signal);
    if (recorded.state == profile::RecordingState::open) {
        step.state = State::running;
        return step;
    }
    if (recorded.state == profile::RecordingState::left) return step;  // How and when it ends is unknown.
    step.end = static_cast<Instant>(recorded.period.to);
    if (recorded.signal || recorded.exit_code > 0) {
        step.state = State::failed;
    } else if (recorded.exit_code && recorded.state == profile::RecordingState::ended) {
        step.state = State::completed;
    }
    return step;
}

void set_outcome(Run& run, const profile::Recording& recording) {
    const auto steps = run.steps();
    const auto precedence = [](const Step& step) {
        constexpr std::array order{State::running, State::failed, State::unknown, State::completed};
        return std::ranges::find(order, step.state) - order.begin();
    };
    const Step& decisive = *std::ranges::min_element(steps, {}, precedence);
    run.state = decisive.state;
    if (run.state == State::running) return;
    if (recording.state == profile::RecordingState::left) {
        run.state = State::unknown;  // A step's failure need not be the job's, which went on.
        return;
    }
    run.end = static_cast<Instant>(recording.period.to);
    run.exit_code = decisive.exit_code;
    run.signal = decisive.signal;
    if (run.state == State::completed) return;
    if (std::ranges::any_of(recording.nodes, &profile::RecordedNode::killed_for_memory)) {
        run.state = State::out_of_memory;
    } else if (run.signal && recording.job.deadline && *run.end >= *recording.job.deadline) {
        run.state = State::timeout;
    }
}

void set_resources(Run& run, const profile::Recording& recording) {
    const std::int64_t nodes = std::max(recording.job.node_count.value_or(0), std::ssize(recording.nodes));
    run.nodes = if_it_fits<std::int32_t>(nodes);
    run.gpus = if_it_fits<std::int32_t>(recording.job.gpus);
    std::int64_t cpus = 0;
    std::optional<double> bytes;
    for (const profile::RecordedNode& node : recording.nodes) {
        cpus += node.cpus;
        if (const auto limit = node.requested_bytes ? node.requested_bytes : node.cgroup_limit_bytes)
            bytes = std::min(bytes.value_or(*limit), *limit);
    }
    if (cpus > 0 && nodes == std::ssize(recording.nodes)) run.cpus = if_it_fits<std::int32_t>(cpus);
    if (bytes) run.mem_alloc_bytes = *bytes * static_cast<double>(nodes);
}

void set_identity(Run& run, const profile::RecordedJob& job, TextPool& pool) {
    run.scheduler = scheduler_named(job.scheduler).value_or(0);
    run.name = pool.keep(job.name);
    run.user = pool.keep(job.user);
    run.cluster = pool.keep(job.cluster);
    run.node_list = pool.keep(job.node_list);
    run.raw_id = if_it_fits<std::uint32_t>(parse_integer(job.id));
    run.id.number = run.raw_id.value_or(0);
    if (job.id.empty()) run.details().recording_id = pool.keep(job.run_id);
    const auto array = if_it_fits<std::uint32_t>(job.array_id);
    const auto task = if_it_fits<std::uint32_t>(job.array_task);
    if (array && task) run.id = {*array, *task, JobId::Kind::array_task};
}

}  // namespace

Run run_of_recording(const profile::Recording& recording, TextPool& pool) {
    Run run;
    run.only_recorded = true;
    set_identity(run, recording.job, pool);
    set_resources(run, recording);
    run.started = true;
    const auto first = static_cast<Instant>(recording.period.from);
    const Instant start = std::min(first, recording.job.start.value_or(first));
    run.start = start;
    // Outside Slurm the samples give the length, to a fraction of a second.
    if (!recording.job.id.empty())
        run.elapsed_s =
            if_it_fits<std::int32_t>(std::max<Instant>(1, std::llround(recording.period.to) - start));
    if (recording.job.start && recording.job.deadline > start)
        run.limit_s = if_it_fits<std::int32_t>(recording.job.deadline.value_or(0) - start);
    for (const profile::RecordedStep& step : recording.steps) {
        run.details().steps.push_back(record_of_step(step, pool));
        run.tasks.raise_to(run.steps().back().tasks);
        run.only_batch_step = run.only_batch_step && !step.id.is_launched();
        ++run.step_count;
    }
    if (!run.steps().empty()) set_outcome(run, recording);
    return run;
}

JobSet job_of_recording(const profile::Recording& recording) {
    JobSet set;
    TextPool& pool = *set.pools.emplace_back(std::make_unique<TextPool>());
    set.run_order.push_back(&set.run_storage.emplace_back().emplace_back(run_of_recording(recording, pool)));
    set.jobs.push_back({set.run_order});
    return set;
}

}  // namespace sextant::accounting
