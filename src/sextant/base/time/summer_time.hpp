#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "sextant/base/time/instant.hpp"

namespace sextant {

/// A stretch of time over which a zone's offset does not change.
struct OffsetPeriod {
    Instant begin = 0;
    Instant end = 0;
    int offset = 0;
};

/// The yearly rule that ends a zone's file, such as "CET-1CEST,M3.5.0,M10.5.0/3". Slim files list no clock
/// change that the rule can give, and the date library does not read it: Berlin would stay in the summer of
/// 1996.
class SummerTime {
public:
    /// Nothing for a zone that no longer changes its clocks.
    static std::optional<SummerTime> of_zone(const std::string& name);

    [[nodiscard]] OffsetPeriod period_at(Instant instant) const;

private:
    struct Change {
        int month = 1;
        int week = 1;  ///< 5 is the last.
        int weekday = 0;
        int clock_s = 0;
        int offset_after = 0;
    };

    static std::optional<SummerTime> parse(std::string_view rule);
    static Instant instant_of(const Change& change, int year, int offset_before);

    Change start_;
    Change end_;
};

}  // namespace sextant
