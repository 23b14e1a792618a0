#include "sextant/analysis/usage/periods.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sextant/base/text/strings.hpp"

namespace sextant::analysis {
namespace {

/// Months are counted from January of the year 0.
int month_number(const CivilTime& clock) {
    return (clock.year * 12) + clock.month - 1;
}

Instant start_of_month(int number, const Zone& zone) {
    return zone.instant_of(CivilTime{number / 12, (number % 12) + 1, 1});
}

std::int64_t midnight_clock(Instant instant, const Zone& zone) {
    const CivilTime clock = zone.clock_at(instant);
    return to_seconds({clock.year, clock.month, clock.day});
}

bool starts_a_day(Instant instant, const Zone& zone) {
    return instant == zone.instant_of(midnight_clock(instant, zone));
}

/// How many calendar months the period is, or 0.
int whole_months(HeldSpan period, const Zone& zone) {
    const int first = month_number(zone.clock_at(period.from));
    const int next = month_number(zone.clock_at(period.to));
    return period.from == start_of_month(first, zone) && period.to == start_of_month(next, zone)
               ? next - first
               : 0;
}

std::ptrdiff_t longest_gap(const std::vector<bool>& ends) {
    std::ptrdiff_t longest = 0;
    std::ptrdiff_t gap = 0;
    for (const bool ended : ends) {
        gap = ended ? 0 : gap + 1;
        longest = std::max(longest, gap);
    }
    return longest;
}

}  // namespace

std::optional<HeldSpan> period_labelled(UsageKey key, std::string_view label, const Zone& zone) {
    std::vector<int> parts;
    for (std::string_view part : split(label, "-")) {
        if (key == UsageKey::week && part.starts_with('W')) part.remove_prefix(1);
        const auto number = parse_integer(part);
        if (!number || *number < 1 || *number > 9999) return std::nullopt;
        parts.push_back(static_cast<int>(*number));
    }
    if (parts.size() != (key == UsageKey::day ? 3 : 2)) return std::nullopt;
    if (key == UsageKey::week) {
        // The 4th of January is in week 1, and the 5th of January 1970 was a Monday.
        const std::int64_t fourth = to_seconds({parts[0], 1, 4}) / seconds_per_day;
        const std::int64_t monday = fourth - ((((fourth - 4) % 7) + 7) % 7) + (7 * (parts[1] - 1));
        return HeldSpan{zone.instant_of(monday * seconds_per_day),
                        zone.instant_of((monday + 7) * seconds_per_day)};
    }
    const CivilTime first{parts[0], parts[1], key == UsageKey::day ? parts[2] : 1};
    if (!is_valid(first)) return std::nullopt;
    return HeldSpan{zone.instant_of(first), key == UsageKey::day
                                                ? zone.instant_of(to_seconds(first) + seconds_per_day)
                                                : start_of_month(month_number(first) + 1, zone)};
}

HeldSpan period_before(HeldSpan period, const Zone& zone) {
    const int first = month_number(zone.clock_at(period.from));
    if (const int months = whole_months(period, zone); months > 0 && first - months >= 12)
        return {start_of_month(first - months, zone), period.from};
    if (starts_a_day(period.from, zone) && starts_a_day(period.to, zone)) {
        return {zone.instant_of((2 * midnight_clock(period.from, zone)) - midnight_clock(period.to, zone)),
                period.from};
    }
    return {period.from - (period.to - period.from), period.from};
}

std::string describe_period(HeldSpan period, const Zone& zone) {
    const int months = whole_months(period, zone);
    const bool whole_days = starts_a_day(period.from, zone) && starts_a_day(period.to, zone);
    const char* pattern = whole_days ? "%Y-%m-%d" : "%Y-%m-%d %H:%M";
    if (months > 0) pattern = "%B %Y";
    const std::string first = zone.format(period.from, pattern);
    const std::string last = zone.format(period.to - (whole_days ? 1 : 0), pattern);
    return first == last ? first : fmt::format("{} to {}", first, last);
}

void Extent::add(std::span<const accounting::Job> jobs) {
    for (const accounting::Job& job : jobs) {
        for (const accounting::Run* run : job.runs) {
            const HeldSpan held = within_window(held_span(*run).value_or(HeldSpan{}), query_);
            if (held.from >= held.to) continue;
            span = held.joined(span);
            if (!run->cluster.empty() && !clusters.contains(run->cluster.view()))
                clusters.emplace(run->cluster.view());
        }
    }
}

Coverage::Coverage(HeldSpan before, HeldSpan current, unsigned threads)
    : SerialSink(threads), before_(before), current_(current), ends_before_(slices), current_ends_(slices) {}

Instant Coverage::first_needed() const {
    return before_.from - ((before_.to - before_.from) / 4);
}

void Coverage::add(std::span<const accounting::Job> jobs) {
    for (const accounting::Job& job : jobs) {
        const auto held = held_span(job.last());
        if (!held || is_active(job.last().state)) continue;
        saw_earlier_end_ |= held->to < before_.from;
        for (const auto& [period, ends] : {std::pair{before_, &ends_before_}, {current_, &current_ends_}}) {
            if (held->to < period.from || held->to >= period.to) continue;
            (*ends)[static_cast<std::size_t>((held->to - period.from) * slices / (period.to - period.from))] =
                true;
        }
    }
}

// A stretch in which no job ended is taken for missing data if it is over twice the current period's longest.
// Unless it opens the period, it must also be over a quarter of it, which allows for a week's maintenance.
bool Coverage::covers_period_before() const {
    const std::ptrdiff_t usual = (2 * longest_gap(current_ends_)) + 2;
    const std::ptrdiff_t first_end = std::ranges::find(ends_before_, true) - ends_before_.begin();
    if (!saw_earlier_end_ && first_end > usual) return false;
    return first_end < slices && longest_gap(ends_before_) <= std::max<std::ptrdiff_t>(usual, slices / 4);
}

}  // namespace sextant::analysis
