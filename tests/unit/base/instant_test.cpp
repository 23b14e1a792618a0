#include "sextant/base/time/instant.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "sextant/base/error.hpp"

// Expected instants are from GNU date.
namespace sextant {
namespace {

void expect_central_european_rules(const Zone& zone) {
    EXPECT_EQ(zone.instant_of(CivilTime{2026, 12, 25, 12, 39, 26}), 1798198766);
    EXPECT_EQ(zone.format_iso(1798198766), "2026-12-25T12:39:26+01:00");
    const CivilTime repeated{2026, 10, 25, 2, 30, 0};
    EXPECT_EQ(zone.instant_of(repeated), 1792888200);
    EXPECT_EQ(zone.instant_of(to_seconds(repeated), true), 1792891800);
    const CivilTime skipped{2026, 3, 29, 2, 30, 0};
    EXPECT_EQ(zone.instant_of(skipped), 1774746000);
}

TEST(Zone, FollowsClockChanges) {
    expect_central_european_rules(Zone::named("Europe/Berlin"));
}

TEST(Zone, LocalZoneMayBeAPosixRule) {
    const char* setting = std::getenv("TZ");
    const std::string before = setting == nullptr ? "UTC" : setting;
    ::setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    expect_central_european_rules(Zone::local());
    ::setenv("TZ", before.c_str(), 1);
}

TEST(Zone, TakesFixedOffsetsAndRefusesUnknownNames) {
    EXPECT_EQ(Zone::named("-03:30").format_iso(0), "1969-12-31T20:30:00-03:30");
    EXPECT_THROW(Zone::named("Mars/Olympus"), UsageError);
}

TEST(CivilTime, KnowsLeapYearsAndCarriesMonths) {
    EXPECT_TRUE(is_valid({2024, 2, 29}));
    EXPECT_FALSE(is_valid({2026, 2, 29}));
    EXPECT_EQ(to_civil(to_seconds({2026, 13, 1})), (CivilTime{2027, 1, 1}));
    EXPECT_EQ(to_civil(INT64_MAX).year, 9999);
}

}  // namespace
}  // namespace sextant
