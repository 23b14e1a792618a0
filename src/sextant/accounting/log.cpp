#include "sextant/accounting/log.hpp"

#include <algorithm>

#include "sextant/accounting/log_assembler.hpp"
#include "sextant/accounting/log_units.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/hostlist.hpp"
#include "sextant/base/parallel.hpp"

namespace sextant::accounting {
namespace {

struct ParsedLogLine {
    LogRecord record;
    std::optional<std::string_view> fault;
    std::uint32_t line = 0;  ///< Within its block, from 1.
};

/// Returns the number of lines, blank ones included.
std::uint32_t parse_log_block(std::string_view block, std::vector<ParsedLogLine>& parsed) {
    parsed.clear();
    std::uint32_t count = 0;
    while (!block.empty()) {
        const std::size_t length = block.find('\n');
        const bool has_ending = length != std::string_view::npos;
        std::string_view line = block.substr(0, length);
        block.remove_prefix(has_ending ? length + 1 : block.size());
        ++count;
        line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
        if (line.empty()) continue;
        ParsedLogLine& entry = parsed.emplace_back();
        entry.line = count;
        entry.fault = parse_log_record(line, entry.record);
        if (!entry.fault && !has_ending && entry.record.lacks_fields) entry.fault = "the log ends within this record";
    }
    return count;
}

void add_log_counts(LogUsage<std::uint64_t>& total, const LogUsage<std::uint32_t>& step) {
    constexpr std::size_t rusage_maxima = 7;
    for (std::size_t index = 0; index < step.cpu.size(); ++index) total.cpu[index] += step.cpu[index];
    for (std::size_t index = 0; index < step.rusage.size(); ++index) {
        auto& count = total.rusage[index];
        count = index < rusage_maxima ? std::max<std::uint64_t>(count, step.rusage[index]) : count + step.rusage[index];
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
        if (own.value && (!total.value || (measure == log_cpu ? *own.value < *total.value : *own.value > *total.value))) {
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
    auto span = std::partition_point(suspensions.begin(), suspensions.end(),
                                     [from](const LogSpan& each) { return each.end != 0 && each.end <= from; });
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

std::deque<LogJob> read_log(InputStream& input, const std::string& version, TextPool& pool, const Context& context,
                            const LogListener& listener) {
    constexpr std::size_t block_size = std::size_t{128} << 10U;
    const std::optional<bool> stated_in_bytes = release_logs_bytes(version);
    const unsigned threads = std::max(context.threads, 1U);
    LogAssembler assembler(pool, listener);
    std::vector<std::string> blocks(std::size_t{threads} * 16);
    std::vector<std::vector<ParsedLogLine>> parsed(threads);
    std::vector<std::uint32_t> line_counts(threads);
    std::uint64_t lines_before = 0;

    const auto parse = [&](std::size_t index, unsigned worker) {
        line_counts[worker] = parse_log_block(blocks[index], parsed[worker]);
    };
    const auto assemble = [&](std::size_t /*index*/, unsigned worker) {
        for (const auto& [record, fault, line] : parsed[worker]) {
            if (fault) {
                listener({LogRemark::Kind::bad_line, lines_before + line, record, *fault});
            } else {
                assembler.apply(record, lines_before + line);
            }
        }
        lines_before += line_counts[worker];
    };
    for (std::size_t filled = blocks.size(); filled == blocks.size();) {
        filled = 0;
        while (filled < blocks.size() && input.read_lines(blocks[filled], block_size)) ++filled;
        parallel_ordered(filled, threads, parse, assemble);
    }

    std::deque<LogJob> jobs = assembler.finish();
    settle_log_units(jobs, stated_in_bytes, input.name(), context);
    return jobs;
}

}  // namespace sextant::accounting
