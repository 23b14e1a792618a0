#include "sextant/scheduler/slurm/text_log/jobs.hpp"

#include <algorithm>

#include "sextant/base/error.hpp"
#include "sextant/model/hostlist.hpp"
#include "sextant/scheduler/slurm/text_log/shards.hpp"

namespace sextant::accounting {
namespace {

void add_log_counts(LogTotals& totals, const LogStep& step) {
    constexpr std::size_t rusage_maxima = 7;
    for (std::size_t index = 0; index < step.cpu.counts.size(); ++index)
        totals.cpu.counts[index] += step.cpu.counts[index];
    const auto& own = step.detail->usage.rusage;
    for (std::size_t index = 0; index < own.size(); ++index) {
        auto& count = totals.usage.rusage[index];
        count = index < rusage_maxima ? std::max<std::uint64_t>(count, own[index]) : count + own[index];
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
        const LogExtreme& own = step.detail->usage.extremes[measure];
        sum.add(own.mean);
        if (own.mean) ++means;
        if (own.value &&
            (!total.value || (measure == log_cpu ? *own.value < *total.value : *own.value > *total.value))) {
            total = own;
            totals.host_lists[measure] = step.detail->nodes;
        }
    }
    if (sum) total.mean = *sum / static_cast<float>(means);
    if (!any_finished) total = {0.0, 0.0F, 0U, 0U};
}

}  // namespace

std::optional<std::string> node_of(const LogExtreme& extreme, Text nodes) {
    if (!extreme.node || nodes.empty()) return std::nullopt;
    try {
        return HostList(nodes.view()).at(*extreme.node);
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
    if (!spans) return 0;
    // Suspensions are in order and do not overlap.
    const auto& suspensions = spans->suspensions;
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
    for (const LogSpan& size : earlier_sizes()) seconds += size.end - size.start;
    return seconds - std::min(seconds, suspended_within(0, end));
}

LogTotals total_of(const LogJob& job) {
    LogTotals totals;
    totals.cpus = job.cpus;
    for (const LogStep& step : job.steps) {
        totals.tasks += step.tasks;
        totals.cpus = std::max(totals.cpus, step.detail->cpus);
        if (step.finished()) add_log_counts(totals, step);
    }
    for (std::size_t measure = 0; measure < log_measures; ++measure) total_log_measure(job, measure, totals);
    return totals;
}

std::deque<LogJob> read_log(InputStream& input, const std::string& version, TextPool& pool,
                            const Context& context, const LogListener& listener) {
    // One shard, so that the jobs keep the order of the log.
    LogShards shards(std::array{&pool}, version, /*keep_steps=*/true, context);
    shards.read(input, listener);
    return std::move(shards.finish().front());
}

}  // namespace sextant::accounting
