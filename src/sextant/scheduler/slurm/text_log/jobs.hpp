#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/scheduler/slurm/text_log/record.hpp"

// The jobs of a text accounting log, with all that the log says of them. A time of 0 means none.
namespace sextant::accounting {

/// All that the log says of a step besides.
struct LogStepDetail {
    Text name;
    Text nodes;
    Text account;
    std::uint32_t wait_status = 0;
    std::uint32_t cpus = 0;
    std::uint32_t elapsed = 0;
    std::uint32_t start = 0;
    LogUsage<std::uint32_t> usage;
};

/// What its job's figures need of a step. Millions are held until the log's units are known.
struct LogStep {
    std::unique_ptr<LogStepDetail> detail;  ///< Null unless steps are kept.
    Maybe<double> max_rss;
    Maybe<float> mean_rss;
    LogCpuTimes<std::uint32_t> cpu;
    std::uint32_t id = 0;
    std::uint32_t state = 0;
    std::uint32_t tasks = 0;
    std::uint32_t end = 0;
    std::uint32_t elapsed = 0;        ///< With time suspended.
    std::uint32_t file : 31 = 0;      ///< Which of the logs gave its usage.
    bool in_bytes : 1 = false;        ///< Written by 18.08 or later, so its CPU extreme is the maximum.
    std::optional<bool> shows_bytes;  ///< What its own figures say of the log's units.
    std::array<bool, log_rss + 1> below_mean{};  ///< Of its maxima of memory.

    [[nodiscard]] bool finished() const { return state >= log_state(State::completed); }
    /// From 18.08 on, maxima were cut to 32 bits, which shows as a maximum below its mean.
    [[nodiscard]] bool was_cut(LogMeasure measure) const {
        return in_bytes && measure <= log_rss && below_mean[measure];
    }
    [[nodiscard]] StepId step_id() const;
};

/// The host of an extreme, if the host list has it.
std::optional<std::string> node_of(const LogExtreme& extreme, Text nodes);

/// A stretch of a job's life: a suspension, or the time at one size before a resize.
struct LogSpan {
    std::uint32_t start = 0;
    std::uint32_t end = 0;
    std::uint32_t cpus = 0;
    Text nodes;
};

/// Few jobs have any.
struct LogSpans {
    std::vector<LogSpan> suspensions;
    std::vector<LogSpan> earlier_sizes;
};

struct LogJob {
    Text name;
    Text partition;
    Text block;
    Text nodes;
    Text account;
    std::vector<LogStep> steps;
    std::unique_ptr<LogSpans> spans;
    std::uint32_t id = 0;
    std::uint32_t submit = 0;
    std::uint32_t start = 0;
    std::uint32_t end = 0;
    std::uint32_t last_event = 0;
    std::uint32_t logged_elapsed = 0;  ///< Of its last size, with time suspended.
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    std::uint32_t priority = 0;
    std::uint32_t cpus = 0;  ///< As its START record says.
    std::uint32_t state = 0;
    std::uint32_t step_status = 0;  ///< The first wait status of a step that was not 0.
    std::uint32_t killed_by = log_minus_one;
    Maybe<std::uint32_t> wait_status;  ///< Logged from 1.3 on.
    bool track_steps = false;
    bool has_start = false;
    bool terminated = false;
    bool resizing = false;    ///< Awaits the START record of its next size.
    bool superseded = false;  ///< A later job has its id.
    bool discarded = false;   ///< A placeholder that a real job replaced.

    [[nodiscard]] std::span<const LogSpan> earlier_sizes() const {
        return spans ? spans->earlier_sizes : std::span<const LogSpan>();
    }
    /// A step with no end in a job that ended has failed, and ended with the job.
    [[nodiscard]] std::uint32_t state_of(const LogStep& step) const {
        return terminated && !step.finished() ? log_state(State::failed) : step.state;
    }
    [[nodiscard]] std::uint32_t end_of(const LogStep& step) const { return step.end != 0 ? step.end : end; }
    /// Seconds suspended between two instants.
    [[nodiscard]] std::uint32_t suspended_within(std::uint32_t from, std::uint32_t to) const;
    /// Over all sizes, without time suspended. For a job that has not ended, up to its last event.
    [[nodiscard]] std::uint32_t run_time() const;
};

/// Something odd about one line.
struct LogRemark {
    enum class Kind : std::uint8_t {
        bad_line,
        before_start,
        repeated_node_fail,
        conflict,
        blank_in_name,
        few_fields
    };

    Kind kind = Kind::bad_line;
    std::uint64_t line = 0;
    const LogRecord& record;
    std::string_view cause;  ///< Of a bad line.
};
using LogListener = std::function<void(const LogRemark&)>;

/// The jobs in order of their first record, with their steps' details, sizes in KiB and times in seconds.
/// `version` is the release that wrote the log; if empty, the units are inferred.
std::deque<LogJob> read_log(InputStream& input, const std::string& version, TextPool& pool,
                            const Context& context, const LogListener& listener);

/// A job's finished steps taken together, from their details.
struct LogTotals {
    LogCpuTimes<std::uint64_t> cpu;
    LogUsage<std::uint64_t> usage;
    std::array<std::optional<Text>, log_measures> host_lists;  ///< Of the step that holds each extreme.
    std::uint64_t tasks = 0;
    std::uint32_t cpus = 0;  ///< The most of the job and any step.
};
LogTotals total_of(const LogJob& job);

}  // namespace sextant::accounting
