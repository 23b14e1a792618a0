#include "sextant/analysis/timeline/level_sum.hpp"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <array>
#include <set>

namespace sextant::profile {
namespace {

RC_GTEST_PROP(LevelSum, PeakEqualsASumTakenEverySecond, ()) {
    std::array<double, 64> each_second{};
    LevelSum sum;
    for (int series = *rc::gen::inRange(1, 8); series > 0; --series) {
        const auto drawn =
            *rc::gen::nonEmpty(rc::gen::container<std::vector<Instant>>(rc::gen::inRange<Instant>(0, 60)));
        const std::set distinct(drawn.begin(), drawn.end());
        const std::vector<Instant> time(distinct.begin(), distinct.end());
        const auto values = *rc::gen::container<std::vector<double>>(
            time.size(), rc::gen::cast<double>(rc::gen::inRange(1, 99)));
        for (std::size_t row = 0; row < time.size(); ++row) {
            const Instant end = row + 1 < time.size() ? time[row + 1] : time[row] + 1;
            for (Instant second = time[row]; second < end; ++second) each_second.at(second) += values[row];
        }
        sum.add(std::vector<FineInstant>(time.begin(), time.end()), values);
    }
    const auto highest = std::ranges::max_element(each_second);
    const auto peak = sum.peak().value_or(LevelSum::Point{-1, -1});
    RC_ASSERT(peak.value == *highest);
    RC_ASSERT(peak.time == highest - each_second.begin());
}

}  // namespace
}  // namespace sextant::profile
