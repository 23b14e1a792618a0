#include "sextant/base/time/summer_time.hpp"

#include <date/tz.h>
#include <dlfcn.h>

#include <fstream>
#include <limits>
#include <utility>

#include "sextant/base/text/strings.hpp"

namespace sextant {
namespace {

// "-1", "10:30"
int signed_clock_seconds(std::string_view text) {
    const int sign = text.starts_with('-') ? -1 : 1;
    if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
    int seconds = 0;
    int unit = 3600;
    for (const std::string_view part : split(text, ":")) {
        seconds += static_cast<int>(parse_integer(part).value_or(0) % 1000) * unit;
        unit /= 60;
    }
    return sign * seconds;
}

// Takes "CET-1" or "<+11>-11" off the text, and returns seconds east of UTC if it gives them.
std::optional<int> take_named_offset(std::string_view& text) {
    constexpr std::string_view numerals = "+-:0123456789";
    const std::size_t name_end = text.starts_with('<') ? text.find('>') + 1 : text.find_first_of(numerals);
    text.remove_prefix(std::min(name_end, text.size()));
    const std::string_view offset = text.substr(0, text.find_first_not_of(numerals));
    text.remove_prefix(offset.size());
    return offset.empty() ? std::nullopt : std::optional(-signed_clock_seconds(offset));
}

// conda's build of the date library keeps its zones beside itself.
std::string zones_beside_date_library() {
    Dl_info library{};
    if (::dladdr(reinterpret_cast<void*>(&date::current_zone), &library) == 0) return {};
    const std::string path = library.dli_fname;
    return path.substr(0, path.rfind('/') + 1) + "../share/zoneinfo/";
}

}  // namespace

std::optional<SummerTime> SummerTime::of_zone(const std::string& name) {
    for (const std::string& folder : {zones_beside_date_library(), std::string("/usr/share/zoneinfo/")}) {
        std::ifstream file(folder + name, std::ios::binary);
        std::string last;
        for (std::string line; std::getline(file, line);) last = line;
        if (!last.empty()) return parse(last);
    }
    return std::nullopt;
}

std::optional<SummerTime> SummerTime::parse(std::string_view rule) {
    auto parts = split(rule, ",");
    if (parts.size() != 3) return std::nullopt;
    SummerTime result;
    result.end_.offset_after = take_named_offset(parts[0]).value_or(0);
    result.start_.offset_after = take_named_offset(parts[0]).value_or(result.end_.offset_after + 3600);
    for (const auto& [text, change] :
         {std::pair(parts[1], &result.start_), std::pair(parts[2], &result.end_)}) {
        const auto day_and_clock = split(text, "/");
        const auto day = split(day_and_clock[0], ".");
        if (!text.starts_with('M') || day.size() != 3) return std::nullopt;
        change->month = static_cast<int>(parse_integer(day[0].substr(1)).value_or(1));
        change->week = static_cast<int>(parse_integer(day[1]).value_or(1));
        change->weekday = static_cast<int>(parse_integer(day[2]).value_or(0));
        change->clock_s = signed_clock_seconds(day_and_clock.size() > 1 ? day_and_clock[1] : "2");
    }
    return result;
}

Instant SummerTime::instant_of(const Change& change, int year, int offset_before) {
    const date::weekday weekday(static_cast<unsigned>(change.weekday));
    const auto month = date::year(year) / change.month;
    const date::sys_days day = change.week == 5
                                   ? date::sys_days(month / weekday[date::last])
                                   : date::sys_days(month / weekday[static_cast<unsigned>(change.week)]);
    return date::sys_seconds(day).time_since_epoch().count() + change.clock_s - offset_before;
}

OffsetPeriod SummerTime::period_at(Instant instant) const {
    OffsetPeriod period{std::numeric_limits<Instant>::min(), std::numeric_limits<Instant>::max()};
    const int this_year = to_civil(instant).year;
    for (int year = this_year - 1; year <= this_year + 1; ++year) {
        for (const auto& [change, other] : {std::pair(start_, end_), std::pair(end_, start_)}) {
            const Instant at = instant_of(change, year, other.offset_after);
            if (at > instant) period.end = std::min(period.end, at);
            if (at <= instant && at > period.begin) period = {at, period.end, change.offset_after};
        }
    }
    return period;
}

}  // namespace sextant
