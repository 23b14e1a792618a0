#include "sextant/import/records/format.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sextant/import/records/values.hpp"

namespace sextant::accounting {
namespace {

// Slurm writes 0 where it gathered nothing, and its marks for "no value" are numbers near 2^64.
void forget_unmeasured(Maybe<double>& amount) {
    if (amount && (*amount <= 0 || *amount > 1e18)) amount = {};
}

void complete_record(Record& record) {
    if (!record.elapsed_s && record.start && record.end) {
        record.elapsed_s =
            narrow<std::int32_t>(Maybe(*record.end - *record.start - record.suspended_s.value_or(0)));
    }
    if (record.cpu_s.value_or(0) == 0 && record.user_cpu_s && record.system_cpu_s) {
        record.cpu_s = *record.user_cpu_s + *record.system_cpu_s;
    }
    forget_unmeasured(record.energy_j);
}

Maybe<double> over_all_tasks(const Extreme& extreme, Maybe<double> mean, Maybe<std::int32_t> tasks) {
    if (tasks && mean) return *mean * *tasks;
    return tasks.value_or(0) == 1 ? extreme.value : Maybe<double>();
}

Step completed_step(const StepReading& reading) {
    Step step = static_cast<const Step&>(reading);
    complete_record(step);
    if (step.id.kind == StepId::Kind::batch) step.tasks.fill(1);
    step.read_bytes.fill(over_all_tasks(reading.max_read, reading.means[StepReading::read], step.tasks));
    step.written_bytes.fill(
        over_all_tasks(reading.max_written, reading.means[StepReading::written], step.tasks));
    return step;
}

void take_jobstats(Run& run) {
    Maybe<double> cpu_s;
    Maybe<double> used;
    Maybe<double> granted;
    std::int32_t gpus = 0;
    for (const NodeStats& node : run.jobstats()) {
        cpu_s.add(node.cpu_s);
        used.add(node.mem_used_bytes);
        granted.add(node.mem_total_bytes);
        gpus += static_cast<std::int32_t>(node.gpus.size());
    }
    if (cpu_s) run.cpu_s = cpu_s;
    if (gpus > 0) run.gpus.raise_to(gpus);
    if (!used) return;
    run.mem_peak_bytes = used;
    run.mem_source = MemorySource::jobstats;
    if (granted.value_or(0) > 0) run.mem_alloc_bytes = granted;
}

bool implies_a_start(State state) {
    return state == State::running || state == State::suspended || state == State::completed ||
           state == State::timeout || state == State::out_of_memory;
}

}  // namespace

[[gnu::flatten]] void RunBuilder::add_step(const StepReading& reading) {
    const Step step = completed_step(reading);
    ++run.step_count;
    run.tasks.raise_to(step.id.kind == StepId::Kind::external ? Maybe<std::int32_t>() : step.tasks);
    run.only_batch_step &= step.id.kind == StepId::Kind::batch || step.id.kind == StepId::Kind::external;
    if (const MemoryPeak peak = peak_of(step); peak.bytes.value_or(0) > run.mem_peak_bytes.value_or(0)) {
        run.mem_peak_bytes = peak.bytes;
        run.mem_source = peak.source;
    }
    run.gpu_mem_bytes.raise_to(step.gpu_mem_bytes);
    if (step.gpu_busy && step.elapsed_s) run.gpu_busy_s.add(*step.gpu_busy * *step.elapsed_s);

    step_sums_.cpu_s.add(step.cpu_s);
    step_sums_.user_cpu_s.add(step.user_cpu_s);
    step_sums_.system_cpu_s.add(step.system_cpu_s);
    step_sums_.read_bytes.add(step.read_bytes);
    step_sums_.written_bytes.add(step.written_bytes);
    // Energy is the whole node's, so the steps that span the job overlap the numbered ones.
    if (step.id.kind == StepId::Kind::numbered) {
        step_sums_.energy_j.add(step.energy_j);
    } else {
        spanning_energy_j_.raise_to(step.energy_j);
    }
    if (keep_steps_) run.details().steps.push_back(step);
}

Run RunBuilder::finish() {
    complete_record(run);
    if (run.cpu_s.value_or(0) == 0) {
        run.cpu_s = step_sums_.cpu_s;
        run.user_cpu_s = step_sums_.user_cpu_s;
        run.system_cpu_s = step_sums_.system_cpu_s;
    }
    forget_unmeasured(run.cpu_s);
    if (run.user_cpu_s.value_or(0) + run.system_cpu_s.value_or(0) == 0)
        run.user_cpu_s = run.system_cpu_s = {};
    run.read_bytes.fill(step_sums_.read_bytes);
    run.written_bytes.fill(step_sums_.written_bytes);
    step_sums_.energy_j.raise_to(spanning_energy_j_);
    run.energy_j.fill(step_sums_.energy_j);
    take_jobstats(run);

    run.started |=
        run.start || run.elapsed_s.value_or(0) > 0 || run.step_count > 0 || implies_a_start(run.state);
    if (run.id.kind == JobId::Kind::plain) run.raw_id.fill(run.id.number);
    const std::int64_t asked = run.requested_cpus.value_or(0);
    run.exclusive |= asked > 0 && run.cpus.value_or(0) > 2 * asked + 2;

    step_sums_ = {};
    spanning_energy_j_ = {};
    return std::exchange(run, {});
}

void forget_start_without_nodes(Run& run, bool no_nodes) {
    const bool took_time = run.elapsed_s ? *run.elapsed_s > 0 : run.start && run.end && *run.end > *run.start;
    if (took_time || !(no_nodes || run.state == State::pending || run.cpus.value_or(1) == 0)) return;
    run.start = {};
    run.elapsed_s = 0;
}

TextPool& Reading::pool(unsigned worker) {
    while (set.pools.size() <= worker) set.pools.push_back(std::make_unique<TextPool>());
    return *set.pools[worker];
}

void Reading::add(std::vector<Run> runs) {
    if (source != 0) {  // Runs start with 0, and a visit to each of millions takes time.
        for (Run& run : runs) run.source = source;
    }
    if (!runs.empty()) set.run_storage.push_back(std::move(runs));
}

void Reading::bad_line(std::uint64_t line, std::string_view cause) const {
    context.diagnostics.damage(fmt::format("{}: line {}: {}", input.name(), line, cause));
}

void RunQueue::push(Run run) {
    constexpr std::size_t batch_size = 4096;
    if (!reading_.options.filter.wants_id(run)) return;
    runs_.push_back(std::move(run));
    if (runs_.size() == batch_size) flush();
}

}  // namespace sextant::accounting
