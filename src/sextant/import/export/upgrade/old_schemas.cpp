#include "sextant/import/export/upgrade/old_schemas.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/run_builder.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::exports {
namespace {

using accounting::Maybe;
using accounting::MemorySource;
using accounting::narrow;
using accounting::Rebuilt;
using accounting::Record;
using accounting::Run;
using accounting::State;
using accounting::Step;
using accounting::TextPool;

/// A row of the table jobs or steps, whose values are asked for by name.
class OldRow {
public:
    /// Each list has the names of the columns of one type: texts, integers, reals, instants and flags.
    OldRow(const std::array<std::string_view, 5>& names, TextPool& pool) : pool_(pool) {
        using enum table::Type;
        constexpr std::array types{table::Type::text, integer, real, instant, boolean};
        for (std::size_t kind = 0; kind < names.size(); ++kind) {
            for (const std::string_view name : split(names.at(kind), " ")) {
                if (name.empty()) continue;
                places_[name] = schema_.size();
                schema_.push_back({std::string(name), types.at(kind)});
            }
        }
    }

    /// Stands on each row in turn. False if the table is missing.
    bool for_each(ExportReader& reader, const std::string& part, Table table, const Keys* keys,
                  const std::function<void()>& visit) {
        return reader.read(part, table, schema_, keys, [&](const table::PackedRows& rows) {
            batch_ = table::Batch(schema_);
            rows.append_to(batch_);
            for (row_ = 0; row_ < batch_.rows(); ++row_) visit();
        });
    }

    [[nodiscard]] std::string_view view(std::string_view name) const { return column(name).text(row_); }
    [[nodiscard]] accounting::Text text(std::string_view name) const { return pool_.keep(view(name)); }
    [[nodiscard]] Maybe<double> number(std::string_view name) const {
        return column(name).cell(row_).number();
    }
    template <typename Number = std::int32_t>
    [[nodiscard]] Maybe<Number> whole(std::string_view name) const {
        return narrow<Number>(number(name));
    }
    [[nodiscard]] TextPool& pool() const { return pool_; }

    void fill(Record& record) const {
        record.name = text("name");
        record.node_list = text("node_list");
        record.state = accounting::state_named(view("state")).value_or(State::unknown);
        record.exit_code = whole<std::int16_t>("exit_code");
        record.signal = whole<std::uint8_t>("signal");
        record.start = whole<Instant>("start");
        record.end = whole<Instant>("end");
        record.elapsed_s = whole("elapsed_s");
        record.nodes = whole("nodes");
        record.cpus = whole("cpus");
    }

private:
    [[nodiscard]] const table::ColumnData& column(std::string_view name) const {
        return batch_.column(places_.at(name));
    }

    TextPool& pool_;
    table::Schema schema_;
    std::unordered_map<std::string_view, std::size_t> places_;
    table::Batch batch_{{}};
    std::size_t row_ = 0;
};

Step old_step(const OldRow& row) {
    Step step;
    row.fill(step);
    step.id = accounting::parse_step_id(row.view("step")).value_or(StepId());
    step.tasks = row.whole("tasks");
    step.cpu_s = row.number("cpu_s");
    step.energy_j = row.number("energy_j");
    step.read_bytes = row.number("read_bytes");
    step.written_bytes = row.number("written_bytes");
    step.max_rss = {row.number("max_rss_bytes"), row.text("max_rss_node"), row.whole("max_rss_task")};
    if (row.view("mem_source") == source_name(MemorySource::step_total))
        step.mem_total_bytes = row.number("mem_peak_bytes");
    step.gpu_mem_bytes = row.number("gpu_mem_bytes");
    // Of one GPU, until its job says how many there were.
    step.gpu_busy = row.number("gpu_utilization");
    if (step.gpu_busy || step.gpu_mem_bytes) step.gpus = 1;
    return step;
}

/// The job as one run, without what it used.
Run old_description(const OldRow& row, const accounting::RecordId& id) {
    Run run;
    row.fill(run);
    run.id = id.job;
    run.details().array_tasks = row.pool().keep(id.tasks);
    run.detail->rebuilt = Rebuilt::totals;
    run.raw_id = narrow<std::uint32_t>(accounting::parse_digits(row.view("raw_id")));
    run.cluster = row.text("cluster");
    run.user = row.text("user");
    run.group = row.text("group");
    run.account = row.text("account");
    run.partition = row.text("partition");
    run.qos = row.text("qos");
    run.gpu_types = row.text("gpu_types");
    run.gpus = row.whole("gpus");
    run.submit = row.whole<Instant>("submit");
    run.suspended_s = row.whole("suspended_s");
    run.limit_s = row.whole("time_limit_s");
    run.mem_alloc_bytes = row.number("mem_alloc_bytes");
    run.tasks = row.whole("tasks");
    if (const auto hours = row.number("core_hours"); hours && !run.core_s())
        run.detail->core_s = std::round(*hours * 3600);
    if (row.view("mem_source") == source_name(MemorySource::workflow))
        run.engine = accounting::Engine::nextflow;
    return run;
}

/// From the first start of a run's steps to their last end.
std::pair<Maybe<Instant>, std::int64_t> period_of_steps(std::span<const NumberedStep> steps,
                                                        std::size_t run) {
    Maybe<Instant> start;
    Maybe<Instant> end;
    for (const auto& [number, step] : steps) {
        if (std::cmp_not_equal(number, run + 1) || !step.start || !step.end) continue;
        start = std::min(start.value_or(*step.start), *step.start);
        end.raise_to(step.end);
    }
    return {start, start ? std::max<std::int64_t>(0, *end - *start) : 0};
}

/// Shares the job's time among its runs, each of which comes as the whole job. The hours, the lost hours and
/// the wait add up as they did; where each run lay is known only from its steps.
void divide_time(const OldRow& row, std::span<const NumberedStep> steps, std::span<Run> runs) {
    Run& last = runs.back();
    const std::span earlier = runs.first(runs.size() - 1);
    const double whole_s = last.elapsed_s.value_or(0);
    const double cpus = std::max(1, last.cpus.value_or(1));
    const double core_s = std::round(row.number("core_hours").value_or(0) * 3600);
    const double lost_s = std::round(row.number("lost_core_hours").value_or(0) * 3600);
    const bool resized = last.cpus && lost_s == 0 && core_s != whole_s * cpus;
    const double last_s = std::floor(
        std::clamp(resized || !last.cpus ? std::min(whole_s, core_s / cpus) / static_cast<double>(runs.size())
                                         : (core_s - lost_s) / cpus,
                   0.0, whole_s));

    double weights = 0;
    for (std::size_t run = 0; run < earlier.size(); ++run)
        weights += static_cast<double>(period_of_steps(steps, run).second + 1);
    Maybe<Instant> queued = last.submit;
    double left_s = whole_s - last_s;
    double waited_s = 0;
    for (std::size_t index = 0; index < earlier.size(); ++index) {
        Run& run = earlier[index];
        const auto [start, length] = period_of_steps(steps, index);
        const double share = static_cast<double>(length + 1) / weights;
        const double elapsed_s =
            index + 1 == earlier.size() ? left_s : std::min(left_s, std::round((whole_s - last_s) * share));
        left_s -= elapsed_s;
        run.details().rebuilt = Rebuilt::estimate;
        run.state = resized ? State::resizing : State::requeued;
        run.exit_code = {};
        run.signal = {};
        run.suspended_s = {};
        run.node_list = {};
        run.submit = queued;
        if (index > 0) run.start = start ? start : queued;
        if (run.elapsed_s) run.elapsed_s = static_cast<std::int32_t>(elapsed_s);
        queued = run.end = run.start ? Maybe(*run.start + run.elapsed_s.value_or(0)) : Maybe<Instant>();
        if (run.start && run.submit) waited_s += static_cast<double>(*run.start - *run.submit);
        if (core_s == whole_s * cpus && last.cpus) continue;
        run.cpus = {};
        if (row.number("core_hours"))
            run.detail->core_s = (core_s - (last.cpus ? last_s * cpus : core_s - lost_s)) * share;
    }
    if (last.detail->core_s) last.detail->core_s = core_s - lost_s;
    if (last.elapsed_s) last.elapsed_s = static_cast<std::int32_t>(last_s);
    if (resized) last.detail->rebuilt = Rebuilt::estimate;
    const auto wait_s = static_cast<Instant>(std::max(0.0, row.number("wait_s").value_or(0) - waited_s));
    last.submit = queued;
    if (last.state == State::pending || (last_s == 0 && last.state == State::cancelled) || !queued) {
        last.start = {};
    } else {
        last.start = last.end ? *last.end - static_cast<Instant>(last_s) - last.suspended_s.value_or(0)
                              : *queued + wait_s;
        if (row.number("wait_s")) last.submit = *last.start - wait_s;
    }
}

void add_old_steps(std::span<const NumberedStep> steps, std::span<Run> runs, bool keep_steps) {
    for (std::size_t index = 0; index < runs.size(); ++index) {
        accounting::RunBuilder builder(keep_steps);
        builder.run = std::move(runs[index]);
        for (const auto& [number, step] : steps) {
            if (std::cmp_not_equal(number, index + 1)) continue;
            accounting::StepReading reading;
            static_cast<Step&>(reading) = step;
            reading.period = {step.start, step.end, step.elapsed_s};
            if (step.gpus) reading.gpus = builder.run.gpus;
            if (step.gpu_busy) reading.gpu_busy = *step.gpu_busy * builder.run.gpus.value_or(1);
            builder.add_step(reading);
        }
        runs[index] = builder.finish();
    }
}

/// In proportion to what their steps used, or else to their length.
void share_amount(Maybe<double> total, Maybe<double> Run::* amount, std::span<Run> runs) {
    const bool by_steps =
        std::ranges::any_of(runs, [&](const Run& run) { return (run.*amount).value_or(0) > 0; });
    const auto weight_of = [&](const Run& run) {
        // All the CPU time of a resized job is recorded with its last size, and none while a run lasts.
        if (amount == &Run::cpu_s && (run.state == State::resizing || is_active(run.state))) return 0.0;
        return by_steps ? (run.*amount).value_or(0) : std::max(1.0, run.core_s().value_or(0));
    };
    double weights = 0;
    for (const Run& run : runs) weights += weight_of(run);
    for (Run& run : runs) {
        const double weight = weight_of(run);
        run.*amount = total && weight > 0 ? Maybe(*total * (weight / weights)) : Maybe<double>();
    }
}

void take_old_gpu_use(const OldRow& row, std::span<Run> runs) {
    Run& last = runs.back();
    const Maybe<double> busy = row.number("gpu_utilization");
    const Maybe<double> bytes = row.number("gpu_mem_bytes");
    const Maybe<double> fullness = row.number("gpu_mem_efficiency");
    last.gpu_mem_bytes.fill(bytes);
    if (busy && (row.number("has_profile").value_or(0) == 0 || last.gpu_busy_s))
        share_amount(*busy * row.number("gpu_hours").value_or(0) * 3600, &Run::gpu_busy_s, runs);
    // Only jobstats knows a GPU's capacity, and its utilisation is a mean.
    if (!bytes || fullness.value_or(0) <= 0) return;
    const double gpus = std::clamp(last.gpus.value_or(1), 1, 65'536);
    last.details().jobstats.push_back({std::string(last.node_list.view())});
    for (int gpu = 0; gpu < gpus; ++gpu) {
        last.detail->jobstats.back().gpus.push_back(
            {std::to_string(gpu), busy.get(), *bytes / gpus, *bytes / gpus / *fullness});
    }
}

void take_old_usage(const OldRow& row, std::span<Run> runs) {
    share_amount(row.number("cpu_s"), &Run::cpu_s, runs);
    share_amount(row.number("energy_j"), &Run::energy_j, runs);
    share_amount(row.number("read_bytes"), &Run::read_bytes, runs);
    share_amount(row.number("written_bytes"), &Run::written_bytes, runs);
    take_old_gpu_use(row, runs);
    Run& last = runs.back();
    if (const std::string_view bound = row.view("cpu_s_bound"); bound == "exact") {
        for (Run& run : runs) run.cpu_is_partial = false;
    } else if (bound == "lower" && runs.size() == 1) {
        last.cpu_is_partial = true;
    }
    // A peak from the profile is worked out again from the samples.
    const MemorySource source = memory_source_named(row.view("mem_source"));
    const bool steps_have_it =
        std::ranges::any_of(runs, [&](const Run& run) { return run.mem_source == source; });
    if (source == MemorySource::limit) {
        last.step_out_of_memory |= runs.size() == 1 && last.state != State::out_of_memory;
    } else if (source != MemorySource::none && source != MemorySource::profile && !steps_have_it) {
        last.mem_together_bytes = last.mem_peak_bytes = row.number("mem_peak_bytes");
        last.mem_source = source;
    }
    if (const auto eligible_s = row.number("eligible_wait_s")) {
        for (Run& run : runs) run.held_s = 0;
        runs.front().held_s = narrow<std::int32_t>(Maybe(row.number("wait_s").value_or(0) - *eligible_s));
    }
}

}  // namespace

StepsByKey read_old_steps(ExportReader& reader, const std::string& part, const Keys* keys, TextPool& pool) {
    OldRow row(
        {"job_key step name state node_list mem_source max_rss_node",
         "run exit_code signal nodes tasks cpus mem_peak_bytes max_rss_bytes max_rss_task gpu_mem_bytes "
         "read_bytes written_bytes",
         "elapsed_s cpu_s gpu_utilization energy_j", "start end", ""},
        pool);
    StepsByKey by_key;
    row.for_each(reader, part, Table::steps, keys, [&] {
        const bool only_sampled = row.view("name").empty() && row.view("state").empty() &&
                                  row.view("mem_source") == source_name(MemorySource::profile);
        if (!only_sampled)
            by_key[std::string(row.view("job_key"))].push_back({row.whole("run").value_or(0), old_step(row)});
    });
    return by_key;
}

bool rebuild_runs(ExportReader& reader, const std::string& part, const RunsWanted& wanted, TextPool& pool,
                  StoredRuns& stored) {
    constexpr std::int32_t most_runs = 100'000;
    StepsByKey by_key = read_old_steps(reader, part, wanted.keys, pool);
    OldRow row(
        {"job_key id raw_id cluster name user group account partition qos state node_list mem_source "
         "gpu_types cpu_s_bound",
         "exit_code signal suspended_s time_limit_s runs nodes tasks cpus mem_peak_bytes mem_alloc_bytes "
         "gpus gpu_mem_bytes read_bytes written_bytes",
         "wait_s eligible_wait_s elapsed_s core_hours lost_core_hours cpu_s gpu_hours gpu_utilization "
         "gpu_mem_efficiency energy_j",
         "submit start end", "has_record has_profile"},
        pool);
    return row.for_each(reader, part, Table::jobs, wanted.keys, [&] {
        if (row.number("has_record").value_or(0) == 0) return;
        const auto id = accounting::parse_record_id(row.view("id"));
        const std::string& key = stored.keys.emplace_back(row.view("job_key"));
        if (!id) throw Error(fmt::format("{}: job {} has no id that Slurm could give", reader.path(), key));
        const std::int32_t count = std::clamp(row.whole("runs").value_or(1), 1, most_runs);
        for (std::int32_t run = 0; run < count; ++run) stored.runs.push_back(old_description(row, *id));
        stored.ends.push_back(stored.runs.size());

        const std::span runs = stored.runs_of(stored.ends.size() - 1);
        const auto found = by_key.extract(key);
        const auto steps =
            found ? std::span<const NumberedStep>(found.mapped()) : std::span<const NumberedStep>();
        if (count > 1) divide_time(row, steps, runs);
        add_old_steps(steps, runs, wanted.steps);
        take_old_usage(row, runs);
    });
}

}  // namespace sextant::exports
