#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "sextant/model/job.hpp"

// One line of the text accounting log that Slurm 1.1 to 20.02 wrote.
namespace sextant::accounting {

/// The log spells -1 and -2 as unsigned 32-bit numbers.
inline constexpr std::uint32_t log_minus_one = 0xffffffff;
inline constexpr std::uint32_t log_minus_two = 0xfffffffe;
inline constexpr std::uint32_t log_batch_step = log_minus_two;
inline constexpr std::uint32_t log_extern_step = log_minus_one;
inline constexpr std::uint32_t log_resizing = 8192;

/// The number that the log has for a state.
constexpr std::uint32_t log_state(State state) {
    return static_cast<std::uint32_t>(state);
}

struct LogExtreme {
    Maybe<double> value;
    Maybe<float> mean;
    Maybe<std::uint32_t> task;
    Maybe<std::uint32_t> node;  ///< An index into the step's host list.
};

/// Positions in LogUsage::extremes.
enum LogMeasure : std::uint8_t { log_vsize, log_rss, log_pages, log_cpu, log_measures };

/// Total, user and system time, each as seconds and then microseconds.
template <typename Count>
struct LogCpuTimes {
    std::array<Count, 6> counts{};

    /// `kind` is 0 for total, 1 for user and 2 for system time.
    [[nodiscard]] std::uint64_t microseconds(std::size_t kind) const {
        return (std::uint64_t{counts[2 * kind]} * 1'000'000) + counts[(2 * kind) + 1];
    }
    [[nodiscard]] double seconds(std::size_t kind) const {
        return static_cast<double>(microseconds(kind)) / 1e6;
    }
};

/// What a step used besides. `Count` is wider for a job's sums.
template <typename Count>
struct LogUsage {
    /// maxrss, ixrss, idrss, isrss, minflt, majflt, nswap; inblock, oublock, msgsnd, msgrcv, nsignals, nvcsw,
    /// nivcsw.
    std::array<Count, 14> rusage{};
    /// In KiB and seconds, once the log's units are settled.
    std::array<LogExtreme, log_measures> extremes;
};

/// The texts point into the line.
struct LogRecord {
    enum class Type : std::uint8_t { start, step, suspend, terminated };

    Type type = Type::start;
    std::uint32_t job = 0;
    std::uint32_t submit = 0;
    std::uint32_t time = 0;
    std::uint32_t uid = 0;
    std::uint32_t gid = 0;
    std::string_view partition;
    std::string_view block;

    std::string_view name;
    std::string_view nodes;
    std::string_view account;
    std::uint32_t step = 0;
    std::uint32_t state = 0;
    std::uint32_t priority = 0;
    std::uint32_t tasks = 0;
    std::uint32_t cpus = 0;
    std::uint32_t elapsed = 0;
    std::uint32_t killed_by = log_minus_one;
    Maybe<std::uint32_t> wait_status;
    bool track_steps = false;
    bool cpu_has_decimals = false;  ///< Only writers before 2.1 gave the least CPU time a fraction.
    bool has_blank_in_name = false;
    bool lacks_fields = false;  ///< A step with fewer fields than any release wrote.
    LogCpuTimes<std::uint32_t> cpu;
    LogUsage<std::uint32_t> usage;
};

/// Fills a fresh record from a line without its ending. Returns what is wrong with the line, or nothing.
std::optional<std::string_view> parse_log_record(std::string_view line, LogRecord& record);

/// The job id that parse_log_record would give, found without parsing the rest.
std::uint32_t log_job_of(std::string_view line);

/// True if one of the first lines is a record.
bool looks_like_text_log(std::string_view head);

}  // namespace sextant::accounting
