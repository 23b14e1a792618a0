#include <gmock/gmock.h>

#include <algorithm>

#include "sextant/jobs.hpp"
#include "sextant/stat.hpp"
#include "support/files.hpp"

// Expected values are what tests/data/slurm-22.05/README.md says each job did.
namespace sextant::api {
namespace {

using ::testing::Contains;
using ::testing::Field;
using ::testing::HasSubstr;

const std::string profiles = testing::data_path("slurm-22.05/profile");

TEST(Api, AProfileGivesStepsAndSamples) {
    const Profile profile({profiles}, "1023");
    EXPECT_EQ(profile.steps().back().mem_peak_bytes, 347900 * 1024);
    int ranks = 0;
    profile.for_each_series([&](const Series& series) {
        if (series.step != "0" || !series.rank) return;
        EXPECT_EQ(series.rank, ranks++);
        EXPECT_EQ(series.columns.at("rss_bytes").size(), series.time.size());
    });
    EXPECT_EQ(ranks, 12);
}

TEST(Api, ARecordAndAProfileGiveFindings) {
    const auto jobs = read_jobs({testing::data_path("slurm-22.05/accounting/parsable2-all.txt")},
                                {.time_zone = "Europe/Berlin"});
    const auto job = std::ranges::find(jobs, "1025", &Job::id);
    ASSERT_NE(job, jobs.end());
    EXPECT_EQ(job->cpus, 32);
    EXPECT_THAT(findings(*job, Profile({profiles}, job->raw_id)),
                Contains(AllOf(Field(&Finding::code, "imbalance"), Field(&Finding::rank, 5))));
}

TEST(Api, AnyHdf5FileHasStatistics) {
    const FileStat stat = stat_file(profiles + "/alice/1025_1_node01.h5");
    EXPECT_EQ(stat.groups, 2);    // The node, and its Tasks.
    EXPECT_EQ(stat.datasets, 5);  // Two tasks, Energy, Network and Filesystem.
}

TEST(Api, DamageThrowsUnlessTheCallerListens) {
    EXPECT_THAT([] { return Profile({profiles}, "1003"); },
                ::testing::ThrowsMessage<Error>(HasSubstr("1003_0_node04.h5")));
    std::vector<MessageKind> heard;
    const Profile profile({profiles}, "1003",
                          {.on_message = [&](MessageKind kind, std::string_view) { heard.push_back(kind); }});
    EXPECT_THAT(heard, Contains(MessageKind::damage));
    EXPECT_THROW(read_jobs({"absent"}), Error);
}

}  // namespace
}  // namespace sextant::api
