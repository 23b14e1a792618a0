#include "sextant/store/export/plan.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <set>
#include <string>

#include "sextant/input/jobs.hpp"
#include "support/files.hpp"

namespace sextant::store {
namespace {

constexpr const char* running_job = "7|ada|RUNNING|2026-01-05T08:00:00|Unknown|00:10:00\n";
constexpr const char* same_job_ended = "7|ada|COMPLETED|2026-01-05T08:00:00|2026-01-05T09:00:00|01:00:00\n";

class ExportPlan : public ::testing::Test {
protected:
    /// Plans the export of these rows and profiles, and enters the changes in the ledger.
    std::vector<Change> apply(const std::string& rows, const Shard& shard = {},
                              const std::vector<profile::JobFiles>& profiles = {}) {
        std::ofstream(folder_ / "dump.txt") << "JobID|User|State|Start|End|Elapsed\n" << rows;
        InputStream input(folder_ / "dump.txt");
        const auto jobs = input::read_jobs(input, {}, context_);
        const Plan plan(jobs, profiles, ledger, shard, context_);
        added = plan.added();
        unchanged = plan.unchanged();
        std::vector<Change> changes;
        changes.reserve(plan.size());
        for (std::size_t index = 0; index < plan.size(); ++index) changes.push_back(plan.change(index));
        for (const Change& change : changes) {
            std::erase_if(ledger, [&](const Entry& entry) { return entry.key == change.entry.key; });
            ledger.push_back(change.entry);
        }
        return changes;
    }

    Entries ledger;
    std::size_t added = 0;
    std::size_t unchanged = 0;

private:
    testing::ScratchFolder folder_;
    Diagnostics diagnostics_;
    Context context_{diagnostics_};
};

TEST_F(ExportPlan, ALaterRecordReplacesAnEarlierUnderItsKeyAndNeverTheReverse) {
    const std::string key = apply(running_job).at(0).entry.key;
    EXPECT_EQ(added, 1);
    EXPECT_EQ(apply(same_job_ended).at(0).entry.key, key);
    EXPECT_EQ(added, 0);
    for (const char* again : {same_job_ended, running_job}) {
        EXPECT_TRUE(apply(again).empty());
        EXPECT_EQ(unchanged, 1);
    }
}

TEST_F(ExportPlan, AReusedIdIsAnotherJob) {
    apply(same_job_ended);
    apply("7|ada|COMPLETED|2026-06-05T08:00:00|2026-06-05T09:00:00|01:00:00\n");
    EXPECT_EQ(added, 1);
    EXPECT_EQ(ledger.size(), 2);
}

TEST_F(ExportPlan, ShardsTogetherTakeEachJobOnce) {
    std::string rows;
    for (int job = 100; job < 160; ++job) rows += std::to_string(job) + std::string(same_job_ended).substr(1);
    std::set<std::string> ids;
    for (std::uint32_t index = 0; index < 4; ++index) {
        ledger.clear();
        const auto changes = apply(rows, {index, 4});
        EXPECT_FALSE(changes.empty());
        for (const Change& change : changes) EXPECT_TRUE(ids.insert(change.entry.id).second);
    }
    EXPECT_EQ(ids.size(), 60);
}

TEST_F(ExportPlan, AProfileWithoutItsRecordAddsSamplesAndKeepsTheJobsRow) {
    apply("1008|bob|COMPLETED|||00:00:32\n");
    const auto changes = apply("", {}, {{"1008", {testing::data_path("slurm-22.05/merged/job_1008.h5")}}});
    ASSERT_EQ(changes.size(), 1);
    EXPECT_EQ(added, 0);
    EXPECT_TRUE(changes[0].replaced[index_of(Table::samples)]);
    EXPECT_FALSE(changes[0].replaced[index_of(Table::jobs)]);
    EXPECT_FALSE(changes[0].replaced[index_of(Table::findings)]);
}

}  // namespace
}  // namespace sextant::store
