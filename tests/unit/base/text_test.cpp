#include "sextant/base/text/strings.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "sextant/base/text/lists.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant {
namespace {

TEST(Text, NaturalOrderComparesNumbersByValue) {
    const std::vector<std::string> sorted = {"n", "n02", "n2", "n2a", "n10", "n99999999999999999999", "o1"};
    std::vector<std::string> shuffled(sorted.rbegin(), sorted.rend());
    std::ranges::sort(shuffled, natural_less);
    EXPECT_EQ(shuffled, sorted);
}

TEST(Text, OnlyColoursAreTakenOut) {
    EXPECT_EQ(without_colours("\x1b[01;31m\x1b[KJob\x1b[m\x1b[K Id"), "Job Id");
    for (const char* text : {"a\x1b[2Jb", "a\x1b", "a\x1b[", "a\x1b[31", "\x1b]0;m\a"})
        EXPECT_EQ(without_colours(text), text);
}

TEST(Text, NumbersMustFillTheText) {
    EXPECT_EQ(parse_integer("-12"), -12);
    for (const char* text : {"", "1 ", "1.5", "1e3", "99999999999999999999"})
        EXPECT_FALSE(parse_integer(text)) << text;
    for (const char* text : {"", "nan", "inf", "1,5"}) EXPECT_FALSE(parse_real(text)) << text;
}

TEST(Unicode, NothingThatATerminalObeysSurvives) {
    EXPECT_EQ(printable("a\x1b[2J\n\r\x7f"), "a\\x1b[2J\\n\\x0d\\x7f");
    EXPECT_EQ(printable("\xc2\x9b \x9b \xc0\x80"), "\\u009b \\x9b \\xc0\\x80");
    EXPECT_EQ(printable("größe_測定"), "größe_測定");
}

TEST(Unicode, WidthCountsColumnsNotBytes) {
    EXPECT_EQ(display_width("größe_測定"), 10);
    EXPECT_EQ(shorten("測定測定測定", 8), "測定...");
    EXPECT_EQ(shorten("short", 5), "short");
}

TEST(Text, AListIsCutAfterAWholeItem) {
    EXPECT_EQ(shorten_list("1-3,70,900", 10), "1-3,70,900");
    EXPECT_EQ(shorten_list("1-3,700,900", 10), "1-3,...");
    EXPECT_EQ(shorten_list("1-3,70,9000", 10), "1-3,70,...");
    EXPECT_EQ(shorten_list("node[1001-1004]", 14), "node[...");
    EXPECT_EQ(shorten_list("100000-200000", 9), "...");
}

TEST(Units, QuantitiesReadAsPeopleWriteThem) {
    EXPECT_EQ(format_count(42364758), "42,364,758");
    EXPECT_EQ(format_number(0.0000778), "0.0000778");
    EXPECT_EQ(format_number(2.2e-6), "0.0000022");
    EXPECT_EQ(format_bytes(512), "512 B");
    EXPECT_EQ(format_bytes(1.5 * gib), "1.50 GiB");
    EXPECT_EQ(format_bytes(mib - 1), "1.00 MiB");
    EXPECT_EQ(format_metric(7920, "J"), "7.92 kJ");
    EXPECT_EQ(format_duration(242), "4m02s");
    EXPECT_EQ(format_duration(2 * 86400 + 4 * 3600), "2d04h");
}

}  // namespace
}  // namespace sextant
