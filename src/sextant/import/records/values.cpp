#include "sextant/import/records/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/digits.hpp"

namespace sextant::accounting {
namespace {

[[gnu::always_inline]] inline double take_fraction(std::string_view& text) {
    double digits = 0;
    double scale = 1;
    for (; !text.empty() && text[0] >= '0' && text[0] <= '9' && scale < 1e18; text.remove_prefix(1)) {
        digits = digits * 10 + (text[0] - '0');
        scale *= 10;
    }
    return digits / scale;
}

int two_digits(std::string_view text, std::size_t at) {
    const auto tens = static_cast<unsigned>(text[at] - '0');
    const auto ones = static_cast<unsigned>(text[at + 1] - '0');
    return tens > 9 || ones > 9 ? -10000 : static_cast<int>(tens * 10 + ones);
}

// What follows the seconds: nothing, "Z", "+0100" or "+01:00".
Stamp with_offset(std::int64_t clock, std::string_view rest) {
    if (take_char(rest, '.')) take_fraction(rest);
    if (rest.empty()) return {clock, true};
    take_char(rest, ' ');
    if (rest == "Z" || rest == "UTC" || rest == "GMT") return {clock, false};
    const bool sized = rest.size() == 3 || rest.size() == 5 || (rest.size() == 6 && rest[3] == ':');
    if (!sized || (rest[0] != '+' && rest[0] != '-')) return {};
    const std::int64_t minutes =
        two_digits(rest, 1) * 60 + (rest.size() > 3 ? two_digits(rest, rest.size() - 2) : 0);
    if (minutes < 0) return {};
    return {clock - (rest[0] == '-' ? -60 : 60) * minutes, false};
}

Stamp parse_iso_stamp(std::string_view text) {
    // Most rows name a day that the row before named too.
    thread_local std::array<char, 10> known_day{};
    thread_local std::int64_t known_midnight = 0;
    if (std::memcmp(known_day.data(), text.data(), known_day.size()) != 0) {
        const CivilTime day{two_digits(text, 0) * 100 + two_digits(text, 2), two_digits(text, 5),
                            two_digits(text, 8)};
        if (!is_valid(day)) return {};
        known_midnight = to_seconds(day);
        text.copy(known_day.data(), known_day.size());
    }
    const std::int64_t hour = two_digits(text, 11);
    const std::int64_t minute = two_digits(text, 14);
    const std::int64_t second = two_digits(text, 17);
    if (hour < 0 || hour > 23 || minute < 0 || minute > 59 || second < 0 || second > 60) return {};
    return with_offset(known_midnight + hour * 3600 + minute * 60 + second, text.substr(19));
}

// Over 18 digits, with an exponent, or with a decimal comma. 1,000 could be either, and is refused.
[[gnu::noinline]] Maybe<double> parse_long_number(std::string_view text) {
    std::string number(text);
    if (const std::size_t comma = number.find(','); comma != std::string::npos && comma + 4 != number.size())
        number[comma] = '.';
    constexpr double max_value = 1e20;  // Past Slurm's marks, and small enough that no product overflows.
    const double value = parse_real(number).value_or(max_value);
    return value < max_value ? value : Maybe<double>();
}

/// The start of "25/12/2026 12:39" or "12-25-2026 12:39".
struct YearLastDate {
    std::int64_t first = 0;
    std::int64_t second = 0;
    std::int64_t year = 0;
    std::string_view time;  ///< With the blank before it.

    [[nodiscard]] DateOrder only_order() const {
        if ((first > 12) == (second > 12)) return DateOrder::unknown;
        return first > 12 ? DateOrder::day_first : DateOrder::month_first;
    }
};

std::optional<YearLastDate> parse_year_last_date(std::string_view text) {
    YearLastDate date;
    date.first = take_digits(text);
    const char separator = text.starts_with('-') ? '-' : '/';
    if (date.first < 1 || date.first > 31 || !take_char(text, separator)) return std::nullopt;
    date.second = take_digits(text);
    if (date.second < 1 || date.second > 31 || !take_char(text, separator)) return std::nullopt;
    date.year = take_digits(text);
    date.time = text;
    const bool has_time =
        (take_char(text, ' ') || take_char(text, 'T')) && take_digits(text) >= 0 && text.starts_with(':');
    return date.year >= 1970 && date.year <= 9999 && has_time ? std::optional(date) : std::nullopt;
}

// Empty if the order of day and month is open.
std::string with_year_first(const YearLastDate& date, DateOrder order) {
    if (order == DateOrder::unknown) order = date.only_order();
    if (order == DateOrder::unknown && date.first != date.second) return {};
    const bool day_first = order == DateOrder::day_first;
    return fmt::format("{}-{}-{}{}", date.year, day_first ? date.second : date.first,
                       day_first ? date.first : date.second, date.time);
}

[[gnu::noinline]] Stamp parse_other_stamp(std::string_view text, DateOrder order) {
    static constexpr std::array days{"%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d %b %Y",
                                     "%d-%b-%Y", "%b %d %Y", "%b %d, %Y"};
    static constexpr std::array times{"T%H:%M:%S", "T%H:%M", " %I:%M:%S %p", " %I:%M %p",
                                      " %H:%M:%S", " %H:%M", "-%H:%M:%S"};
    const auto year_last = parse_year_last_date(text);
    const std::string terminated = year_last ? with_year_first(*year_last, order) : std::string(text);
    std::tm fields{};
    const auto whole = [&](const char* from, const char* pattern) {
        fields.tm_sec = 0;
        const char* rest = ::strptime(from, pattern, &fields);
        return rest != nullptr && *rest == '\0' && fields.tm_year >= 70;
    };
    const auto day_then_time = [&](const char* day) {
        const char* rest = ::strptime(terminated.c_str(), day, &fields);
        return rest != nullptr &&
               std::ranges::any_of(times, [&](const char* time) { return whole(rest, time); });
    };
    if (!whole(terminated.c_str(), "%a %b %d %H:%M:%S %Y") && !std::ranges::any_of(days, day_then_time))
        return {};
    const CivilTime time{fields.tm_year + 1900, fields.tm_mon + 1, fields.tm_mday,
                         fields.tm_hour,        fields.tm_min,     fields.tm_sec};
    return is_valid(time) ? Stamp{to_seconds(time), true} : Stamp{};
}

}  // namespace

[[gnu::flatten]] Maybe<double> parse_scaled(std::string_view text, double base) {
    const std::string_view all = text;
    const std::int64_t whole = take_digits(text);
    if (whole < 0) return {};
    auto value = static_cast<double>(whole);
    if (take_char(text, '.')) value += take_fraction(text);
    if (text.empty()) return value;
    if (text.size() > 1 || text[0] <= '9') return parse_long_number(all);
    for (const char suffix : {'K', 'M', 'G', 'T', 'P'}) {
        value *= base;
        if (text[0] == suffix || text[0] == suffix - 'A' + 'a') return value;
    }
    return {};
}

[[gnu::flatten]] Maybe<double> parse_duration(std::string_view text) {
    // The usual shape, with no loop to mispredict.
    if (text.size() == 8 && text[2] == ':' && text[5] == ':') {
        const int hours = two_digits(text, 0);
        const int minutes = two_digits(text, 3);
        const int rest = two_digits(text, 6);
        if (hours >= 0 && minutes >= 0 && minutes < 60 && rest >= 0 && rest < 60)
            return hours * 3600.0 + minutes * 60 + rest;
    }
    std::int64_t days = -1;
    std::int64_t leading = take_digits(text);
    if (leading >= 0 && take_char(text, '-')) days = std::exchange(leading, take_digits(text));
    if (leading < 0 || !take_char(text, ':')) return {};
    auto seconds = static_cast<double>(leading);
    int parts = 1;
    do {
        const std::int64_t part = take_digits(text);
        if (part < 0 || part > 59) return {};
        seconds = seconds * 60 + static_cast<double>(part);
    } while (++parts < 3 && take_char(text, ':'));
    if (days >= 0) seconds = static_cast<double>(days) * 86400 + seconds * (parts == 2 ? 60 : 1);
    if (take_char(text, '.') || take_char(text, ',')) seconds += take_fraction(text);
    return text.empty() ? Maybe(seconds) : Maybe<double>();
}

[[gnu::flatten]] Stamp parse_stamp(std::string_view text, DateOrder order) {
    if (text.size() >= 19 && text[4] == '-' && text[7] == '-' && (text[10] == 'T' || text[10] == ' ') &&
        text[13] == ':' && text[16] == ':') {
        if (const Stamp stamp = parse_iso_stamp(text); stamp.seconds) return stamp;
    }
    if (const auto seconds = parse_digits(text))
        return text.size() == 9 || text.size() == 10 ? Stamp{seconds} : Stamp{};
    return text.size() > 12 && text.size() < 40 ? parse_other_stamp(text, order) : Stamp{};
}

std::optional<DateOrder> date_order_in(std::string_view text) {
    std::optional<DateOrder> order;
    for (std::size_t at = 1; at < text.size(); ++at) {
        if (text[at] != '/' && text[at] != '-') continue;
        const auto date = parse_year_last_date(text.substr(text.find_last_not_of("0123456789", at - 1) + 1));
        if (!date) continue;
        if (order.value_or(DateOrder::unknown) == DateOrder::unknown) order = date->only_order();
        if (date->only_order() != DateOrder::unknown && date->only_order() != order)
            return DateOrder::unknown;
    }
    return order;
}

void set_period(Record& record, const Stamp& start, const Stamp& end, const Zone& zone) {
    record.start = start.in(zone);
    record.end = end.in(zone);
    if (!record.start || !record.end) return;
    if (!record.elapsed_s) {
        if (*record.end < *record.start) record.end = end.in(zone, true);
        return;
    }
    const std::int64_t span = std::int64_t{*record.elapsed_s} + record.suspended_s.value_or(0);
    const auto misfit = [&](Instant from, Instant to) { return std::abs(to - from - span); };
    if (misfit(*record.start, *record.end) == 0) return;
    for (const bool later_start : {false, true}) {
        const Instant from = *start.in(zone, later_start);
        const Instant to = *end.in(zone, true);
        if (misfit(from, to) < misfit(*record.start, *record.end)) {
            record.start = from;
            record.end = to;
        }
    }
}

std::optional<State> parse_state(std::string_view text) {
    if (const auto state = state_named(text)) return state;
    if (text.size() > 2 && text.ends_with('+')) {
        text.remove_suffix(1);
        for (int number = 0; number < static_cast<int>(State::unknown); ++number) {
            if (state_name(static_cast<State>(number)).starts_with(text)) return static_cast<State>(number);
        }
        return text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string_view::npos
                   ? std::optional(State::unknown)
                   : std::nullopt;
    }
    static constexpr std::array<std::pair<std::string_view, State>, 14> passing{{
        {"COMPLETING", State::running},
        {"CONFIGURING", State::running},
        {"SIGNALING", State::running},
        {"STAGE_OUT", State::running},
        {"POWER_UP_NODE", State::running},
        {"STOPPED", State::suspended},
        {"REQUEUE_HOLD", State::requeued},
        {"REQUEUE_FED", State::requeued},
        {"SPECIAL_EXIT", State::requeued},
        {"RESV_DEL_HOLD", State::pending},
        {"EXPEDITING", State::pending},
        {"LAUNCH_FAILED", State::failed},
        {"RECONFIG_FAIL", State::failed},
        {"NODE_FAILED", State::node_fail},
    }};
    for (const auto& [name, state] : passing) {
        if (text == name) return state;
    }
    return std::nullopt;
}

Exclusive parse_exclusive(std::string_view text) {
    const auto is = [&](std::string_view word) { return equal_ignoring_case(text, word); };
    if (is("NODE") || is("TOPO") || is("YES")) return Exclusive::yes;
    return is("NO") || is("USER") || is("MCS") ? Exclusive::no : Exclusive::unknown;
}

bool parse_exit_code(std::string_view text, Record& record) {
    const std::int64_t status = take_digits(text);
    const std::int64_t signal = take_char(text, ':') ? take_digits(text) : 0;
    // A spreadsheet takes 1:0 for a time of day, and saves 01:00:00.
    if (status < 0 || signal < 0 || !(text.empty() || text == ":00")) return false;
    record.exit_code = narrow<std::int16_t>(Maybe(status));
    record.signal = narrow<std::uint8_t>(Maybe(signal));
    return true;
}

}  // namespace sextant::accounting
