#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/model/job.hpp"

// Slurm's spellings of single values. Each parser returns nothing for text that is not such a value.
namespace sextant::accounting {

/// Slurm's own bound on MaxArraySize.
inline constexpr std::uint32_t max_array_tasks = 4'000'001;

/// Slurm marks "no value" with numbers near 2^64, or 2^64 milliseconds. No measurement comes near these.
inline constexpr double max_amount = 1e18;
inline constexpr double max_cpu_s = 1e13;

/// Digits alone, at most 18 of them.
inline Maybe<std::int64_t> parse_digits(std::string_view text) {
    if (text.empty() || text.size() > 18) return {};
    std::int64_t value = 0;
    for (const char character : text) {
        if (character < '0' || character > '9') return {};
        value = value * 10 + (character - '0');
    }
    return value;
}

/// The value as a smaller type, or unknown if it is negative or does not fit.
template <typename Target, typename Source>
Maybe<Target> narrow(Maybe<Source> value) {
    const auto limit = static_cast<Source>(std::numeric_limits<Target>::max());
    return value && *value >= 0 && *value < limit ? Maybe<Target>(static_cast<Target>(*value))
                                                  : Maybe<Target>();
}

/// "12120K", "1.50G", "29687466", or a spreadsheet's "1.5E+07". Each suffix multiplies by `base`.
Maybe<double> parse_scaled(std::string_view text, double base = 1024);
/// "D-HH:MM:SS", "HH:MM:SS" or "MM:SS.mmm", in seconds.
Maybe<double> parse_duration(std::string_view text);

/// A time as written: Unix seconds, or a clock reading in a zone that the text does not give.
struct Stamp {
    Maybe<std::int64_t> seconds;
    bool is_clock = false;

    [[nodiscard]] Maybe<Instant> in(const Zone& zone, bool later = false) const {
        return is_clock ? Maybe<Instant>(zone.instant_of(*seconds, later)) : seconds;
    }
};

enum class DateOrder : std::uint8_t { unknown, day_first, month_first };

/// ISO 8601, Unix seconds, and other forms that name the day, month and year beyond doubt.
/// 03/04/2026 needs an order; 25/12/2026 does not.
Stamp parse_stamp(std::string_view text, DateOrder order = DateOrder::unknown);
/// The order that the times in this text prove: unknown unless some fit only that one, and none the other.
/// Nothing if it has no time that starts like 03/04/2026.
std::optional<DateOrder> date_order_in(std::string_view text);
/// Sets start and end. Where a clock was put back, takes the readings that agree with the elapsed time.
void set_period(Record& record, const Stamp& start, const Stamp& end, const Zone& zone);

/// Also the passing states, such as COMPLETING, and a name cut to "OUT_OF_ME+".
std::optional<State> parse_state(std::string_view text);
/// sacct's Exclusive column. Sharing only with one user's or one label's jobs does not give a job the node.
Exclusive parse_exclusive(std::string_view text);
/// "1:0" is a status and a signal.
bool parse_exit_code(std::string_view text, Record& record);

/// All that a JobID cell can say.
struct RecordId {
    JobId job;
    std::string_view tasks;  ///< Of an array_range.
    std::optional<StepId> step;
    bool cut = false;  ///< It was cut before any step, so only job.number is sure.
};

/// `id` must be blank.
bool read_record_id(std::string_view text, RecordId& id);
std::optional<RecordId> parse_record_id(std::string_view text);
std::optional<StepId> parse_step_id(std::string_view text);

/// How many tasks "1-9:2,20%4" names.
std::optional<std::uint32_t> count_tasks(std::string_view text);
/// Empty for bad notation.
std::vector<std::uint32_t> expand_tasks(std::string_view text);

}  // namespace sextant::accounting
