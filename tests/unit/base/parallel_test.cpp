#include "sextant/base/parallel/loops.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "sextant/base/error.hpp"

namespace sextant {
namespace {

TEST(Parallel, ResultsAreConsumedInOrder) {
    std::vector<std::size_t> made(4);
    std::vector<std::size_t> consumed;
    parallel_ordered(
        500, 4, [&](std::size_t index, unsigned worker) { made[worker] = index; },
        [&](std::size_t /*index*/, unsigned worker) { consumed.push_back(made[worker]); });
    std::vector<std::size_t> expected(500);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(consumed, expected);
}

TEST(Parallel, TheFirstFailureEndsTheWorkAfterAllBeforeIt) {
    std::size_t consumed = 0;
    const auto run = [&] {
        parallel_ordered(
            500, 4,
            [](std::size_t index, unsigned /*worker*/) {
                if (index >= 100) throw Error(std::to_string(index));
            },
            [&](std::size_t /*index*/, unsigned /*worker*/) { ++consumed; });
    };
    EXPECT_THAT(run, ::testing::ThrowsMessage<Error>(::testing::StrEq("100")));
    EXPECT_EQ(consumed, 100);
}

}  // namespace
}  // namespace sextant
