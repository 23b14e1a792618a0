#include "sextant/model/batch_script.hpp"

#include <algorithm>
#include <cmath>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/base/time/instant.hpp"

namespace sextant::batch {
namespace {

std::optional<double> parse_count(std::string_view text) {
    constexpr std::int64_t max_count = std::int64_t{1} << 40U;
    const auto count = parse_integer(text);
    return count && *count >= 0 && *count <= max_count ? std::optional(static_cast<double>(*count))
                                                       : std::nullopt;
}

}  // namespace

std::optional<double> option_count(const Script& script, std::string_view name) {
    const Option* option = script.find(name);
    return option == nullptr ? std::nullopt : parse_count(split(option->value, "-").back());
}

std::optional<double> parse_time_s(std::string_view value) {
    if (value == "-1" || equal_ignoring_case(value, "infinite") || equal_ignoring_case(value, "unlimited"))
        return 0;
    const std::size_t dash = value.find('-');
    const bool has_days = dash != std::string_view::npos;
    const auto days = has_days ? parse_count(value.substr(0, dash)) : 0;
    const auto parts = split(value.substr(has_days ? dash + 1 : 0), ":");
    if (!days || parts.size() > 3) return std::nullopt;
    double seconds = *days * seconds_per_day;
    double unit_s = has_days || parts.size() == 3 ? 3600 : 60;
    for (const std::string_view part : parts) {
        const auto count = parse_count(part);
        if (!count) return std::nullopt;
        seconds += *count * unit_s;
        unit_s /= 60;
    }
    return std::ceil(seconds / 60) * 60;
}

std::optional<double> parse_memory_bytes(std::string_view value) {
    const std::size_t digits = std::min(value.find_first_not_of("0123456789"), value.size());
    const auto count = parse_count(value.substr(0, digits));
    std::string unit = to_lower(value.substr(digits));
    if (unit.size() == 2 && unit[1] == 'b') unit.pop_back();
    const std::size_t power = std::string_view("kmgt").find(unit.empty() ? "m" : unit);
    if (!count || unit.size() > 1 || power == std::string_view::npos) return std::nullopt;
    return *count * std::pow(kib, static_cast<double>(power + 1));
}

}  // namespace sextant::batch
