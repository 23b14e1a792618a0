#include "sextant/import/records/values.hpp"

#include <gtest/gtest.h>

#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "sextant/import/records/lines.hpp"
#include "sextant/import/records/tres.hpp"

namespace sextant::accounting {
namespace {

using NumberCases = std::vector<std::pair<std::string_view, std::optional<double>>>;

TEST(RecordValues, Sizes) {
    const NumberCases cases{{"0", 0},
                            {"12K", 12288},
                            {"1.50G", 1610612736},
                            {"2t", 2199023255552},
                            {"1E+00", 1},
                            {"1,5", 1.5},
                            {"1,000", {}},
                            {"2.5e3", 2500},
                            {"18446744073709551614", 0x1p64},
                            {"", {}},
                            {"K", {}},
                            {"-1", {}},
                            {"12KB", {}},
                            {"16?", {}},
                            {"1E", {}},
                            {"1e999", {}},
                            {"1 2", {}}};
    for (const auto& [text, bytes] : cases) EXPECT_EQ(parse_scaled(text).get(), bytes) << text;
    EXPECT_EQ(parse_scaled("1.5K", 1000).get(), 1500);
}

TEST(RecordValues, Durations) {
    const NumberCases cases{{"01:02:03", 3723}, {"2-00:00:01", 172801}, {"45:30.250", 2730.25},
                            {"1-02:30", 95400}, {"100:00:00", 360000},  {"00:60:00", {}},
                            {"60", {}},         {"1:2:3:4", {}}};
    for (const auto& [text, seconds] : cases) EXPECT_EQ(parse_duration(text).get(), seconds) << text;
}

TEST(RecordValues, Times) {
    constexpr std::int64_t christmas = 1798202340;  // date -u -d '2026-12-25 12:39' +%s
    constexpr std::int64_t third_of_april = 1775174400;
    constexpr std::int64_t fourth_of_march = 1772582400;
    using enum DateOrder;
    const std::vector<std::tuple<std::string_view, DateOrder, std::optional<std::int64_t>>> cases{
        {"2026-12-25T12:39:00", unknown, christmas},
        {"2026-12-25T13:39:00+01:00", unknown, christmas},
        {"1798202340", unknown, christmas},
        {"25.12.2026 12:39", unknown, christmas},
        {"25/12/2026 12:39", unknown, christmas},
        {"12/25/2026 12:39:00 PM", unknown, christmas},
        {"03/04/2026 00:00", day_first, third_of_april},
        {"3/4/2026 0:00", month_first, fourth_of_march},
        {"03/04/2026 00:00", unknown, {}},
        {"25/12/2026 12:39", month_first, {}},
        {"25/12/26 12:39", day_first, {}},
        {"2026-02-30T00:00:00", unknown, {}}};
    for (const auto& [text, order, seconds] : cases)
        EXPECT_EQ(parse_stamp(text, order).in(Zone::utc()).get(), seconds) << text;
}

TEST(RecordValues, OrderOfDayAndMonth) {
    EXPECT_EQ(date_order_in("1,2026-12-25T12:39:00,run 25/12/2026"), std::nullopt);
    EXPECT_EQ(date_order_in("1,03/04/2026 10:00"), DateOrder::unknown);
    EXPECT_EQ(date_order_in("1,03/04/2026 10:00,13/04/2026 10:00"), DateOrder::day_first);
    EXPECT_EQ(date_order_in("4/13/2026 1:00,3/4/2026 1:00"), DateOrder::month_first);
    EXPECT_EQ(date_order_in("4/13/2026 1:00,13/4/2026 1:00"), DateOrder::unknown);
}

TEST(RecordValues, Ids) {
    using Kind = JobId::Kind;
    const std::vector<std::tuple<std::string_view, JobId, std::string_view>> cases{
        {"1025", {1025}, ""},
        {"1025.batch", {1025}, "batch"},
        {"1025.ext+", {1025}, "extern"},
        {"1016_3.0", {1016, 3, Kind::array_task}, "0"},
        {"1019+1.0+1", {1019, 1, Kind::het_part}, "0+1"},
        {"7_[1-9:2,20%4]", {7, 6, Kind::array_range}, ""}};
    for (const auto& [text, job, step] : cases) {
        const RecordId id = parse_record_id(text).value_or(RecordId{});
        EXPECT_EQ(id.job, job) << text;
        EXPECT_EQ(id.step ? id.step->name() : "", step) << text;
    }
    for (const auto* text : {"", "x", "1025.", "1025.b", "7_[3-1]", "4294967296", "1.0E+07"})
        EXPECT_FALSE(parse_record_id(text)) << text;
}

TEST(RecordValues, MigSlices) {
    for (const auto* types : {"a100_3g.40gb=1", "1g.5gb=2", "v100=1,h100_1g.10gb+me=1"})
        EXPECT_TRUE(holds_mig_slice(types)) << types;
    for (const auto* types : {"", "a100=1", "a100-80g=4", "a10g=1", "big.2=1"})
        EXPECT_FALSE(holds_mig_slice(types)) << types;
}

TEST(RecordValues, Prompts) {
    for (const auto* line :
         {"$", "$ sacct -o JobID,State", "[ann@login1 ~]$ ", "(env) ann@hpc:~/a$ exit", "login1%"})
        EXPECT_TRUE(is_prompt(line)) << line;
    for (const auto* line : {"", "???", "7|cost$ |FAILED", "7 a> b", "x|y$", "sacct: error: lost"})
        EXPECT_FALSE(is_prompt(line)) << line;
}

}  // namespace
}  // namespace sextant::accounting
