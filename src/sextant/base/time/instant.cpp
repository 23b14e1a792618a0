#include "sextant/base/time/instant.hpp"

#include <date/date.h>
#include <date/tz.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <mutex>
#include <optional>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/time/summer_time.hpp"

namespace sextant {
namespace {

constexpr std::int64_t seconds_per_day = 86400;
constexpr Instant earliest_instant = -62135596800;  // 0001-01-01
constexpr Instant latest_instant = 253402300799;    // 9999-12-31

using OffsetLookup = std::function<OffsetPeriod(Instant)>;

OffsetLookup fixed_offset(int offset) {
    return [offset](Instant) { return OffsetPeriod{earliest_instant, latest_instant + 1, offset}; };
}

OffsetLookup offsets_of(const date::time_zone* zone) {
    return [zone, rule = SummerTime::of_zone(zone->name())](Instant instant) {
        const auto info = zone->get_info(date::sys_seconds(std::chrono::seconds(instant)));
        const OffsetPeriod listed{info.begin.time_since_epoch().count(), info.end.time_since_epoch().count(),
                                  static_cast<int>(info.offset.count())};
        if (!rule || listed.end <= latest_instant) return listed;
        OffsetPeriod period = rule->period_at(instant);
        period.begin = std::max(period.begin, listed.begin);
        return period;
    };
}

std::optional<int> parse_offset(std::string_view name) {
    if (name == "UTC" || name == "utc" || name == "Z") return 0;
    if (name.size() != 6 || (name[0] != '+' && name[0] != '-') || name[3] != ':') return std::nullopt;
    const auto hours = parse_integer(name.substr(1, 2));
    const auto minutes = parse_integer(name.substr(4, 2));
    if (!hours || !minutes || *hours < 0 || *hours > 14 || *minutes < 0 || *minutes > 59) return std::nullopt;
    return static_cast<int>((name[0] == '-' ? -60 : 60) * (*hours * 60 + *minutes));
}

// Empty if there is no such zone.
OffsetLookup find_zone(const std::string& name) {
    if (const auto offset = parse_offset(name)) return fixed_offset(*offset);
    try {
        return offsets_of(date::locate_zone(name));
    } catch (const std::runtime_error&) {
        return {};
    }
}

int c_library_offset(std::time_t instant) {
    std::tm fields{};
    return ::localtime_r(&instant, &fields) == nullptr ? 0 : static_cast<int>(fields.tm_gmtoff);
}

// The C library tells only offsets, so the period is searched for, and only as far as instant_of looks.
OffsetPeriod c_library_period(Instant instant) {
    const int offset = c_library_offset(instant);
    Instant end = instant + 3 * seconds_per_day;
    for (Instant same = c_library_offset(end) == offset ? end : instant; end - same > 1;) {
        const Instant middle = same + (end - same) / 2;
        (c_library_offset(middle) == offset ? same : end) = middle;
    }
    return {end, end, offset};  // Empty, so that it is never reused for a later instant.
}

// The C library takes over for what the zone database does not know, such as TZ=CET-1CEST.
OffsetLookup find_local_zone() {
    if (const char* setting = std::getenv("TZ")) {
        if (OffsetLookup lookup = find_zone(setting + (setting[0] == ':' ? 1 : 0))) return lookup;
        ::tzset();
        return c_library_period;
    }
    try {
        return offsets_of(date::current_zone());
    } catch (const std::runtime_error&) {
        return c_library_period;
    }
}

}  // namespace

class Zone::Rules {
public:
    /// Without a lookup, the local zone is found on first use: reading the zone database takes milliseconds.
    explicit Rules(OffsetLookup lookup = {}) : lookup_(std::move(lookup)) {}

    OffsetPeriod period_at(Instant instant) {
        // Records come in runs of nearby times, so the last answer is nearly always right.
        thread_local std::uint64_t cached_for = 0;
        thread_local OffsetPeriod cached;
        instant = std::clamp(instant, earliest_instant, latest_instant);
        if (cached_for != serial_ || instant < cached.begin || instant >= cached.end) {
            std::call_once(loaded_, [this] {
                if (!lookup_) lookup_ = find_local_zone();
            });
            cached = lookup_(instant);
            cached_for = serial_;
        }
        return cached;
    }

private:
    static inline std::atomic<std::uint64_t> last_serial = 0;
    std::uint64_t serial_ = ++last_serial;
    std::once_flag loaded_;
    OffsetLookup lookup_;
};

bool is_valid(const CivilTime& time) {
    const auto within = [](int value, int low, int high) { return value >= low && value <= high; };
    return within(time.year, 1, 9999) && within(time.month, 1, 12) && within(time.day, 1, 31) &&
           within(time.hour, 0, 23) && within(time.minute, 0, 59) && within(time.second, 0, 60) &&
           (date::year(time.year) / time.month / time.day).ok();
}

std::int64_t to_seconds(const CivilTime& time) {
    const auto month = date::year(time.year) / 1 + date::months(time.month - 1);
    const std::int64_t days = date::sys_days(month / 1).time_since_epoch().count() + time.day - 1;
    return days * seconds_per_day + std::int64_t{time.hour} * 3600 + std::int64_t{time.minute} * 60 +
           time.second;
}

CivilTime to_civil(std::int64_t seconds) {
    const date::sys_seconds point{
        std::chrono::seconds(std::clamp(seconds, earliest_instant, latest_instant))};
    const auto midnight = date::floor<date::days>(point);
    const date::year_month_day day(midnight);
    const auto rest = static_cast<int>((point - midnight).count());
    return {static_cast<int>(day.year()),
            static_cast<int>(static_cast<unsigned>(day.month())),
            static_cast<int>(static_cast<unsigned>(day.day())),
            rest / 3600,
            rest / 60 % 60,
            rest % 60};
}

Zone Zone::local() {
    return Zone(std::make_shared<Rules>());
}

Zone Zone::utc() {
    return Zone(std::make_shared<Rules>(fixed_offset(0)));
}

Zone Zone::named(const std::string& name) {
    OffsetLookup lookup = find_zone(name);
    if (!lookup) {
        throw UsageError(
            fmt::format("unknown time zone '{}'; use a name like Europe/Berlin, UTC or +01:00", name));
    }
    return Zone(std::make_shared<Rules>(std::move(lookup)));
}

int Zone::offset_at(Instant instant) const {
    return rules_->period_at(instant).offset;
}

Instant Zone::instant_of(std::int64_t clock_seconds, bool later) const {
    clock_seconds = std::clamp(clock_seconds, earliest_instant, latest_instant);
    // No offset reaches a day, so the answer lies in the period a day earlier or the next one.
    const OffsetPeriod before = rules_->period_at(clock_seconds - seconds_per_day);
    const Instant early = clock_seconds - before.offset;
    if (clock_seconds + seconds_per_day < before.end) return early;
    const Instant late = clock_seconds - rules_->period_at(before.end).offset;
    const bool early_exists = early < before.end;
    const bool late_exists = late >= before.end;
    if (early_exists && !(later && late_exists)) return early;
    return late_exists ? late : before.end;
}

std::string Zone::format_iso(Instant instant) const {
    const int minutes = offset_at(instant) / 60;
    std::string text = format_clock(instant);
    text[10] = 'T';
    return fmt::format("{}{}{:02}:{:02}", text, minutes < 0 ? '-' : '+', std::abs(minutes) / 60,
                       std::abs(minutes) % 60);
}

std::string Zone::format_clock(Instant instant) const {
    const CivilTime time = clock_at(std::clamp(instant, earliest_instant, latest_instant));
    return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}", time.year, time.month, time.day, time.hour,
                       time.minute, time.second);
}

std::string Zone::format(Instant instant, const char* pattern) const {
    const std::time_t shifted = std::clamp(instant, earliest_instant, latest_instant) + offset_at(instant);
    std::tm fields{};
    ::gmtime_r(&shifted, &fields);
    std::array<char, 128> text{};
    return {text.data(), std::strftime(text.data(), text.size(), pattern, &fields)};
}

Instant now() {
    return std::time(nullptr);
}

}  // namespace sextant
