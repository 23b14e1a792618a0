#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "sextant/api/arrow_abi.hpp"
#include "sextant/jobs.hpp"
#include "sextant/query.hpp"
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

const std::string whole_dump = testing::data_path("slurm-22.05/accounting/parsable2-all.txt");

TEST(Api, AQueryGivesTheCommandsTable) {
    const Table table = ask({"jobs", {whole_dump}, {{"job", "1025"}, {"steps", "false"}}}).table.value();
    ASSERT_EQ(table.rows(), 1);
    EXPECT_EQ(table.text(0, "name"), "ocean-model");
    EXPECT_EQ(table.number(0, "cpus"), 32);
    EXPECT_EQ(table.number(0, "gpu_utilization"), std::nullopt);
    EXPECT_THAT(table.json(), HasSubstr(R"("name":"ocean-model")"));
    EXPECT_THROW(std::ignore = table.number(0, "name"), UsageError);
    EXPECT_THROW(std::ignore = table.number(1, "cpus"), UsageError);
    EXPECT_THROW(std::ignore = table.text(0, "colour"), UsageError);
}

TEST(Api, AQueryGivesADocumentAndItsPage) {
    const Answer answer = ask({.command = "job", .inputs = {"1025", profiles, whole_dump}, .with_page = true},
                              {.time_zone = "Europe/Berlin"});
    EXPECT_FALSE(answer.table);
    EXPECT_THAT(answer.text, HasSubstr(R"("code": "imbalance")"));
    EXPECT_THAT(answer.page, HasSubstr("<html"));
}

TEST(Api, AWrongOrStoppedQueryThrows) {
    EXPECT_THROW(ask({"record", {"true"}}), UsageError);
    EXPECT_THROW(ask({"jobs", {whole_dump}, {{"format", "csv"}}}), UsageError);
    EXPECT_THROW(ask({"jobs", {whole_dump}, {{"steps", "yes"}}}), UsageError);
    EXPECT_THROW(ask({"extract", {"1003", profiles}}), Error);
    const std::atomic<bool> stop = true;
    for (const Query& query : {Query{"usage", {whole_dump}, {}, false, &stop},
                               Query{"extract", {"1025", profiles}, {}, false, &stop}}) {
        EXPECT_THAT([&] { ask(query); }, ::testing::ThrowsMessage<Error>(HasSubstr("stopped")));
    }
}

TEST(Api, AColumnMovedOutOfAnArrowStreamOutlivesAllElse) {
    ArrowArrayStream stream{};
    ask({"jobs", {whole_dump}, {{"job", "1025"}, {"fields", "name,cpus"}}}).table.value().to_arrow(&stream);
    ArrowSchema schema{};
    ArrowArray rows{};
    ArrowArray end{};
    ASSERT_EQ(stream.get_schema(&stream, &schema), 0);
    ASSERT_EQ(stream.get_next(&stream, &rows), 0);
    ASSERT_EQ(stream.get_next(&stream, &end), 0);
    EXPECT_EQ(end.release, nullptr);
    stream.release(&stream);
    EXPECT_STREQ(schema.children[1]->name, "cpus");
    EXPECT_STREQ(schema.children[1]->format, "l");
    schema.release(&schema);

    ArrowArray cpus = std::exchange(*rows.children[1], {});
    rows.release(&rows);
    EXPECT_EQ(*static_cast<const std::int64_t*>(cpus.buffers[1]), 32);
    cpus.release(&cpus);
}

}  // namespace
}  // namespace sextant::api
