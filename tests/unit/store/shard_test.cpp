#include "sextant/store/export/shard.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <initializer_list>
#include <string>
#include <utility>

#include "sextant/base/error.hpp"

namespace sextant::store {
namespace {

/// The shard of a task that has only these of Slurm's variables.
std::string automatic_shard(std::initializer_list<std::pair<const char*, const char*>> variables) {
    for (const char* name : {"ENVIRONMENT", "SLURM_STEP_ID", "SLURM_PROCID", "SLURM_NTASKS",
                             "SLURM_STEP_NUM_TASKS", "SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT",
                             "SLURM_ARRAY_TASK_MIN", "SLURM_ARRAY_TASK_MAX", "SLURM_ARRAY_TASK_STEP"})
        ::unsetenv(name);
    for (const auto& [name, value] : variables) ::setenv(name, value, 1);
    std::string shard = "refused";
    try {
        shard = Shard::parse("auto").text();
    } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): the result says so.
    }
    for (const auto& [name, value] : variables) ::unsetenv(name);
    return shard;
}

TEST(Shard, PositionsStayAsStoredExportsHaveThem) {
    // 2654435769 n modulo 2^32.
    EXPECT_EQ(position_of(1), 2654435769U);
    EXPECT_EQ(position_of(2), 1013904242U);
    EXPECT_EQ(position_of(1, 2), 3668340011U);
}

TEST(Shard, ShardsTileTheLine) {
    for (const std::uint32_t count : {1U, 2U, 3U, 7U, 64U, 1000U}) {
        std::uint64_t reached = 0;
        for (std::uint32_t index = 0; index < count; ++index) {
            const Shard shard{index, count};
            ASSERT_EQ(shard.begin(), reached);
            reached = shard.end();
            EXPECT_TRUE(shard.owns(static_cast<Position>(reached - 1)));
            EXPECT_EQ(shard.owns(static_cast<Position>(reached)), count == 1);
        }
        EXPECT_EQ(reached, std::uint64_t{1} << 32U);
    }
}

TEST(Shard, ConsecutiveJobsAreSpreadEvenly) {
    for (std::uint32_t index = 0; index < 8; ++index) {
        int owned = 0;
        for (std::uint32_t job = 5000; job < 5800; ++job)
            owned += Shard{index, 8}.owns(position_of(job)) ? 1 : 0;
        EXPECT_NEAR(owned, 100, 5);
    }
}

TEST(Shard, OnlyAnIndexBelowItsCountIsAccepted) {
    EXPECT_EQ(Shard::parse("3/64").text(), "3/64");
    for (const char* text : {"", "3", "4/4", "-1/4", "0/0", "1/2/3", "a/b", "0/1000001"})
        EXPECT_THROW(Shard::parse(text), UsageError) << text;
}

TEST(Shard, AutoIsThePlaceInTheArrayAndTheStep) {
    EXPECT_EQ(automatic_shard({}), "refused");
    EXPECT_EQ(automatic_shard({{"SLURM_PROCID", "2"}, {"SLURM_STEP_NUM_TASKS", "4"}, {"SLURM_NTASKS", "8"}}),
              "2/4");
    EXPECT_EQ(automatic_shard({{"ENVIRONMENT", "BATCH"}, {"SLURM_PROCID", "0"}, {"SLURM_NTASKS", "8"}}),
              "0/1");
    // Rank 1 of 2, in the last task of --array=1-7:3.
    EXPECT_EQ(automatic_shard({{"SLURM_ARRAY_TASK_ID", "7"},
                               {"SLURM_ARRAY_TASK_COUNT", "3"},
                               {"SLURM_ARRAY_TASK_MIN", "1"},
                               {"SLURM_ARRAY_TASK_MAX", "7"},
                               {"SLURM_ARRAY_TASK_STEP", "3"},
                               {"SLURM_PROCID", "1"},
                               {"SLURM_NTASKS", "2"}}),
              "5/6");
    // --array=0,1,9
    EXPECT_EQ(
        automatic_shard(
            {{"SLURM_ARRAY_TASK_ID", "1"}, {"SLURM_ARRAY_TASK_COUNT", "3"}, {"SLURM_ARRAY_TASK_MAX", "9"}}),
        "refused");
}

}  // namespace
}  // namespace sextant::store
