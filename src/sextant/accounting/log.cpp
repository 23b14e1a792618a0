#include "sextant/accounting/log.hpp"

#include <algorithm>

#include "sextant/accounting/log_shards.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/hostlist.hpp"

namespace sextant::accounting {
namespace {

void add_log_counts(LogUsage<std::uint64_t>& total, const LogUsage<std::uint32_t>& step) {
    constexpr std::size_t rusage_maxima = 7;
    for (std::size_t index = 0; index < step.cpu.size(); ++index) total.cpu[index] += step.cpu[index];
    for (std::size_t index = 0; index < step.rusage.size(); ++index) {
        auto& count = total.rusage[index];
        count = index < rusage_maxima ? std::max<std::uint64_t>(count, step.rusage[index])
                                      : count + step.rusage[index];
    }
}

void total_log_measure(const LogJob& job, std::size_t measure, LogTotals& totals) {
    LogExtreme& total = totals.usage.extremes[measure];
    Maybe<float> sum;
    std::size_t means = 0;
    bool any_finished = false;
    for (const LogStep& step : job.steps) {
        if (!step.finished()) continue;
        any_finished = true;
        const LogExtreme& own = step.usage.extremes[measure];
        sum.add(own.mean);
        if (own.mean) ++means;
        if (own.value &&
            (!total.value || (measure == log_cpu ? *own.value < *total.value : *own.value > *total.value))) {
            total = own;
            totals.holders[measure] = &step;
        }
    }
    if (sum) total.mean = *sum / static_cast<float>(means);
    if (!any_finished) total = {0.0, 0.0F, 0U, 0U};
}

}  // namespace

bool LogStep::was_cut(LogMeasure measure) const {
    constexpr double rounding = 1.001;  // A mean passed through a 32-bit float.
    const LogExtreme& extreme = usage.extremes[measure];
    return in_bytes && measure <= log_rss && extreme.value && extreme.mean &&
           *extreme.value * rounding < static_cast<double>(*extreme.mean);
}

std::optional<std::string> LogStep::node_of(LogMeasure measure) const {
    const auto index = usage.extremes[measure].node;
    if (!index || nodes.empty()) return std::nullopt;
    try {
        return HostList(nodes.view()).at(*index);
    } catch (const Error&) {
        return std::nullopt;
    }
}

StepId LogStep::step_id() const {
    if (id == log_batch_step) return {StepId::Kind::batch, 0, {}};
    if (id == log_extern_step) return {StepId::Kind::external, 0, {}};
    return {StepId::Kind::numbered, id, {}};
}

std::uint32_t LogJob::suspended_within(std::uint32_t from, std::uint32_t to) const {
    // Suspensions are in order and do not overlap.
    auto span = std::partition_point(suspensions.begin(), suspensions.end(), [from](const LogSpan& each) {
        return each.end != 0 && each.end <= from;
    });
    std::uint32_t seconds = 0;
    for (; span != suspensions.end() && span->start < to; ++span) {
        const std::uint32_t first = std::max(from, span->start);
        const std::uint32_t last = span->end == 0 ? to : std::min(to, span->end);
        if (last > first) seconds += last - first;
    }
    return seconds;
}

std::uint32_t LogJob::run_time() const {
    if (!terminated) {
        if (start == 0 || last_event < start || state == log_state(State::pending)) return 0;
        return last_event - start - suspended_within(start, last_event);
    }
    std::uint32_t seconds = logged_elapsed;
    for (const LogSpan& size : earlier_sizes) seconds += size.end - size.start;
    return seconds - std::min(seconds, suspended_within(0, end));
}

void prefetch_steps(const std::deque<LogJob>& jobs, std::size_t index) {
    constexpr std::size_t jobs_ahead = 6;
    constexpr std::size_t cache_line = 64;
    if (index + jobs_ahead >= jobs.size()) return;
    const std::vector<LogStep>& steps = jobs[index + jobs_ahead].steps;
    const auto bytes = std::as_bytes(std::span(steps).first(std::min<std::size_t>(steps.size(), 2)));
    for (std::size_t at = 0; at < bytes.size(); at += cache_line) __builtin_prefetch(&bytes[at]);
}

LogTotals total_of(const LogJob& job) {
    LogTotals totals;
    totals.cpus = job.cpus;
    for (const LogStep& step : job.steps) {
        totals.tasks += step.tasks;
        totals.cpus = std::max(totals.cpus, step.cpus);
        if (step.finished()) add_log_counts(totals.usage, step.usage);
    }
    for (std::size_t measure = 0; measure < log_measures; ++measure) total_log_measure(job, measure, totals);
    return totals;
}

std::deque<LogJob> read_log(InputStream& input, const std::string& version, TextPool& pool,
                            const Context& context, const LogListener& listener) {
    // One shard, so that the jobs keep the order of the log.
    LogShards shards(std::array{&pool}, version, context);
    shards.read(input, listener);
    return std::move(shards.finish().front());
}

}  // namespace sextant::accounting
