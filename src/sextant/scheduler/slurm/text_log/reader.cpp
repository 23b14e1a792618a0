#include "sextant/scheduler/slurm/text_log/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "sextant/base/error.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/model/hostlist.hpp"
#include "sextant/scheduler/slurm/text_log/shards.hpp"

namespace sextant::accounting {
namespace {

Maybe<std::int32_t> logged_count(std::uint32_t value) {
    return value < std::numeric_limits<std::int32_t>::max() ? static_cast<std::int32_t>(value)
                                                            : Maybe<std::int32_t>();
}
Maybe<Instant> logged_instant(std::uint32_t time) {
    return time == 0 ? Maybe<Instant>() : Instant{time};
}
Text logged_text(Text text) {
    return text.view() == "(null)" ? Text() : text;
}

State logged_state(std::uint32_t number) {
    const std::uint32_t base = number & 0xffU;  // Higher bits are flags such as "completing".
    return base <= log_state(State::out_of_memory) ? static_cast<State>(base) : State::unknown;
}

void set_wait_status(Record& record, std::uint32_t status) {
    if (status > 0xffff) return;
    record.exit_code = static_cast<std::int16_t>(status >> 8U);
    record.signal = static_cast<std::uint8_t>(status & 0x7fU);
}

/// Turns the log's jobs into the model's runs.
class LogConverter {
public:
    LogConverter(TextPool& pool, bool keep_steps) : pool_(pool), builder_(keep_steps) {}

    /// A resized job gives one run for each size, as it does in sacct.
    void convert(const LogJob& job, std::vector<Run>& runs) {
        std::uint32_t submit = job.submit;
        for (const LogSpan& size : job.earlier_sizes()) {
            describe(job, submit, size, size.end - size.start).state = State::resizing;
            runs.push_back(builder_.finish());
            submit = size.end;
        }
        const std::uint32_t start = job.earlier_sizes().empty() ? job.start : submit;
        const std::uint32_t span =
            job.terminated ? job.logged_elapsed : job.last_event - std::min(job.last_event, start);
        Run& run = describe(job, submit, {start, job.end, job.cpus, job.nodes}, span);
        run.state = logged_state(job.state);
        if (run.state == State::pending && run.start) run.state = State::running;
        if (job.terminated && job.wait_status) {
            set_wait_status(run, *job.wait_status);
        } else if (job.terminated && (!job.steps.empty() || run.state == State::completed)) {
            set_wait_status(run, job.step_status);
        }
        if (run.state == State::cancelled && job.killed_by < log_minus_two) run.cancelled_by = job.killed_by;
        for (const LogStep& step : job.steps) builder_.add_step(convert(job, step));
        runs.push_back(builder_.finish());
    }

private:
    Run& describe(const LogJob& job, std::uint32_t submit, const LogSpan& size, std::uint32_t span) {
        Run& run = builder_.run;
        run.id.number = job.id;
        run.raw_id = job.id;
        run.name = logged_text(job.name);
        run.user = pool_.keep(fmt::format_int(job.uid).c_str());
        run.group = pool_.keep(fmt::format_int(job.gid).c_str());
        run.account = logged_text(job.account);
        run.partition = logged_text(job.partition);
        run.submit = logged_instant(submit);
        run.end = logged_instant(size.end);
        if (job.has_start) run.cpus = logged_count(size.cpus);
        if (size.nodes.empty() && (span == 0 || !job.terminated) &&
            job.state != log_state(State::suspended)) {
            run.elapsed_s = 0;
            return run;
        }
        // The logged duration is the surer figure: a START may carry the time of an earlier attempt.
        const std::uint32_t start = size.end != 0 && size.end >= span ? size.end - span : size.start;
        const std::uint32_t suspended = std::min(span, job.suspended_within(start, start + span));
        run.start = logged_instant(start);
        if (run.start) run.elapsed_s = logged_count(span - suspended);
        run.suspended_s = logged_count(suspended);
        run.node_list = size.nodes;
        run.nodes = count_nodes(size.nodes);
        return run;
    }

    StepReading convert(const LogJob& job, const LogStep& logged) {
        StepReading step;
        step.id = logged.step_id();
        step.tasks = logged_count(logged.tasks);
        step.end = logged_instant(job.end_of(logged));
        step.state = logged_state(job.state_of(logged));
        step.period = {Instant{logged.end} - logged.elapsed, Instant{logged.end}, {}};
        if (logged.finished()) add_usage(logged, step);
        if (logged.detail) add_detail(job, logged, step);
        return step;
    }

    static bool gathered_memory(const LogStep& logged) {
        return logged.max_rss.value_or(0) > 0 || logged.was_cut(log_rss);
    }

    static void add_usage(const LogStep& logged, Step& step) {
        // A site without a gathering plugin logs zeros, which are not measurements.
        if (!gathered_memory(logged) && logged.cpu.microseconds(0) == 0) return;
        step.cpu_s = logged.cpu.seconds(0);
        step.user_cpu_s = logged.cpu.seconds(1);
        step.system_cpu_s = logged.cpu.seconds(2);
        if (logged.was_cut(log_rss)) {
            step.mem_total_bytes = static_cast<double>(*logged.mean_rss) * kib * logged.tasks;
        } else if (gathered_memory(logged)) {
            step.max_rss.value = *logged.max_rss * kib;
        }
    }

    void add_detail(const LogJob& job, const LogStep& logged, Step& step) {
        const LogStepDetail& detail = *logged.detail;
        step.name = logged_text(detail.name);
        step.node_list = detail.nodes;
        step.nodes = count_nodes(detail.nodes);
        step.cpus = logged_count(detail.cpus);
        step.start = logged_instant(detail.start);
        if (!logged.finished()) return;

        const std::uint32_t suspended =
            std::min(detail.elapsed, job.suspended_within(detail.start, logged.end));
        step.elapsed_s = logged_count(detail.elapsed - suspended);
        step.suspended_s = logged_count(suspended);
        set_wait_status(step, detail.wait_status);
        if (!gathered_memory(logged)) return;
        step.max_rss = extreme(logged, log_rss, kib);
        step.max_vm = extreme(logged, log_vsize, kib);
        step.min_cpu = extreme(logged, log_cpu, 1);
    }

    Extreme extreme(const LogStep& logged, LogMeasure measure, double scale) {
        const LogExtreme& source = logged.detail->usage.extremes[measure];
        Extreme result;
        if (!source.value || logged.was_cut(measure) || (measure == log_cpu && logged.in_bytes))
            return result;
        result.value = *source.value * scale;
        result.task = logged_count(source.task.value_or(log_minus_one));
        result.node = pool_.keep(node_of(source, logged.detail->nodes).value_or(""));
        return result;
    }

    Maybe<std::int32_t> count_nodes(Text nodes) {
        if (nodes.empty()) return {};
        if (nodes.view().find_first_of("[,") == std::string_view::npos) return 1;
        const auto [entry, is_new] = node_counts_.try_emplace(nodes.view());
        try {
            if (is_new) entry->second = static_cast<std::int32_t>(HostList(nodes.view()).size());
        } catch (const Error&) {
            entry->second = std::nullopt;  // BlueGene's lists, for one, have a notation of their own.
        }
        return entry->second;
    }

    TextPool& pool_;
    RunBuilder builder_;
    std::unordered_map<std::string_view, Maybe<std::int32_t>> node_counts_;
};

std::vector<TextPool*> pool_for_each_thread(Reading& reading) {
    std::vector<TextPool*> pools(std::max(reading.context.threads, 1U));
    for (unsigned worker = 0; worker < pools.size(); ++worker) pools[worker] = &reading.pool(worker);
    return pools;
}

// Frees each job as it goes, so that the runs take its place in memory.
std::vector<std::vector<Run>> convert_log_jobs(std::deque<LogJob> jobs, LogConverter converter) {
    constexpr std::size_t batch_size = 256;
    std::vector<std::vector<Run>> batches;
    for (; !jobs.empty(); jobs.pop_front()) {
        if (batches.empty() || batches.back().size() >= batch_size)
            batches.emplace_back().reserve(batch_size);
        converter.convert(jobs.front(), batches.back());
    }
    return batches;
}

/// A job's records may be spread over several logs, so no run is complete until all are read.
class TextLogReader final : public FormatReader {
public:
    void read(Reading& reading) override;

    void finish(Reading& reading) override {
        if (!shards_) return;
        auto jobs = shards_->finish();
        std::vector<std::vector<std::vector<Run>>> converted(jobs.size());
        parallel_for(jobs.size(), reading.context.threads, [&](std::size_t shard, unsigned /*worker*/) {
            converted[shard] =
                convert_log_jobs(std::move(jobs[shard]), {*pools_[shard], reading.options.keep_steps});
        });
        for (auto& batches : converted) {
            for (std::vector<Run>& batch : batches) reading.add(std::move(batch));
        }
    }

private:
    std::vector<TextPool*> pools_;
    std::optional<LogShards> shards_;
};

void TextLogReader::read(Reading& reading) {
    struct Tally {
        std::uint64_t count = 0;
        std::uint64_t first_line = 0;
    };
    std::unordered_map<LogRemark::Kind, Tally> tallies;
    const LogListener listener = [&](const LogRemark& remark) {
        if (remark.kind == LogRemark::Kind::bad_line) reading.bad_line(remark.line, remark.cause);
        if (Tally& tally = tallies[remark.kind]; tally.count++ == 0) tally.first_line = remark.line;
    };
    if (!shards_) {
        pools_ = pool_for_each_thread(reading);
        shards_.emplace(pools_, reading.options.log_version, reading.options.keep_steps, reading.context);
    }
    shards_->read(reading.input, listener);

    const auto report = [&](LogRemark::Kind kind, Diagnostics::Level level, std::string_view what) {
        const Tally& tally = tallies[kind];
        if (tally.count == 0) return;
        reading.context.diagnostics.report(
            level, fmt::format("{}: line {}: {} ({} in all)", reading.input.name(), tally.first_line, what,
                               count_of(tally.count, "record")));
    };
    using Level = Diagnostics::Level;
    report(LogRemark::Kind::conflict, Level::warning, "conflicts with an earlier record, which is kept");
    report(LogRemark::Kind::few_fields, Level::warning, "the step lacks its last fields, which stay unknown");
    report(LogRemark::Kind::blank_in_name, Level::note, "the step's name is taken to hold a blank");
    report(LogRemark::Kind::before_start, Level::detail, "no START record of this job came before");
}

std::unique_ptr<FormatReader> make_text_log_reader() {
    return std::make_unique<TextLogReader>();
}

bool recognises_text_log(std::string_view head, const ReadOptions& /*options*/) {
    return looks_like_text_log(head);
}

}  // namespace

const Format text_log_format{"text accounting log", recognises_text_log, make_text_log_reader};

}  // namespace sextant::accounting
