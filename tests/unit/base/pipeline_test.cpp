#include "sextant/base/parallel/pipeline.hpp"

#include <gtest/gtest.h>

#include <numeric>
#include <stdexcept>
#include <vector>

namespace sextant {
namespace {

/// Sends the numbers below `count` down three lanes.
struct NumberStream {
    explicit NumberStream(int count, bool then_fail = false) {
        pipeline.fill = [this, count, then_fail](std::size_t slot) {
            if (next == count && then_fail) throw std::runtime_error("cannot read");
            slots[slot] = next;
            return next++ < count;
        };
        pipeline.visit = [this](std::size_t slot, std::size_t lane) { seen[lane].push_back(slots[slot]); };
        pipeline.retire = [this](std::size_t slot) { retired.push_back(slots[slot]); };
    }

    void expect_all_of(int count) const {
        std::vector<int> all(count);
        std::iota(all.begin(), all.end(), 0);
        EXPECT_EQ(seen, std::vector(3, all));
        EXPECT_EQ(retired, all);
    }

    Pipeline pipeline{.lanes = 3, .slots = 2};
    int next = 0;
    std::vector<int> slots = std::vector<int>(2);
    std::vector<std::vector<int>> seen = std::vector<std::vector<int>>(3);
    std::vector<int> retired;
};

TEST(Pipeline, EveryLaneSeesEveryBlockInOrderHoweverFewThreadsThereAre) {
    for (const unsigned threads : {1, 2, 3, 8}) {
        for (const int count : {0, 1, 500}) {
            NumberStream stream(count);
            run_pipeline(stream.pipeline, threads);
            stream.expect_all_of(count);
        }
    }
}

TEST(Pipeline, AFailureToFillComesAfterTheBlocksBeforeIt) {
    NumberStream stream(100, true);
    EXPECT_THROW(run_pipeline(stream.pipeline, 3), std::runtime_error);
    stream.expect_all_of(100);
}

TEST(Pipeline, AFailureInOneLaneStopsTheOthers) {
    NumberStream stream(1'000'000);
    stream.pipeline.visit = [](std::size_t /*slot*/, std::size_t lane) {
        if (lane == 1) throw std::runtime_error("cannot parse");
    };
    EXPECT_THROW(run_pipeline(stream.pipeline, 3), std::runtime_error);
    EXPECT_LE(stream.next, 2);
}

}  // namespace
}  // namespace sextant
