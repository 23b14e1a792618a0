// A source other than Slurm's files: four samples a second, running counters, GPUs and processes.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <map>

#include "sextant/analysis/timeline/digest.hpp"
#include "sextant/model/selection.hpp"
#include "sextant/query/extract_tables.hpp"
#include "support/memory_source.hpp"

namespace sextant::profile {
namespace {

using ::testing::DoubleNear;
using ::testing::Each;
using ::testing::ElementsAre;

constexpr LabelKey gpu_label{"gpu", "The device's UUID"};
constexpr LabelKey pid_label{"pid", "The process"};
constexpr FineInstant began = 1'800'000'000.5;

/// Keeps a table's cells by column.
struct KeptTable final : table::Writer {
    table::Schema schema;
    std::map<std::string, std::vector<std::optional<double>>> numbers;
    std::map<std::string, std::vector<std::string>> texts;

    void append(const table::Batch& batch, std::string_view /*encoded*/) override {
        for (std::size_t index = 0; index < batch.width(); ++index) {
            for (std::size_t row = 0; row < batch.rows(); ++row) {
                const table::Cell cell = batch.column(index).cell(row);
                numbers[schema[index].name].push_back(cell.number());
                texts[schema[index].name].emplace_back(cell.text().value_or(""));
            }
        }
    }
    void finish() override {}
    table::OpenTable opener() {
        return [this](const table::Schema& columns) -> table::Writer& {
            schema = columns;
            return *this;
        };
    }
};

class OtherSource : public ::testing::Test {
protected:
    /// Two seconds. Rank 0 keeps two cores busy, through two processes. Step 1 records one of the GPUs again.
    OtherSource() {
        Field cpu_so_far = field_for("cpu_s");
        cpu_so_far.kind = FieldKind::counter;
        const auto gpu = [&](const char* uuid, double busy) {
            return sampled(SeriesKind::gpus, {{gpu_label, uuid}},
                           {field_for("gpu_utilization"), field_for("gpu_mem_bytes")},
                           [=](double at) { return std::vector{busy, at == 0 ? 9 * gib : gib}; });
        };
        const auto process = [&](std::int64_t pid, double cores) {
            return sampled(SeriesKind::processes, {{rank_label, 0}, {pid_label, pid}}, {cpu_so_far},
                           [=](double at) { return std::vector{cores * at}; });
        };
        add_step(0, {sampled(SeriesKind::tasks, {{rank_label, 0}}, {cpu_so_far, field_for("rss_bytes")},
                             [](double at) {
                                 return std::vector{2 * at, at == 0.75 ? 500.0 : at == 2 ? 0.0 : 100.0};
                             }),
                     sampled(SeriesKind::filesystem, {}, {field_for("filesystem_read_bytes")},
                             [](double at) { return std::vector{at * 4}; }),
                     gpu("GPU-a", 0.5), gpu("GPU-b", 0.25), process(71, 1.5), process(72, 0.5)});
        add_step(1, {gpu("GPU-a", 0.5)});
    }

    Series sampled(SeriesKind kind, std::vector<Label> labels, FieldList fields,
                   const std::function<std::vector<double>(double)>& values_at) {
        testing::Rows rows;
        for (int quarter = 0; quarter <= 8; ++quarter) {
            const double at = quarter / 4.0;
            auto& row = rows.emplace_back(values_at(at));
            row.insert(row.begin(), {at, began + at});
        }
        return source_->add(kind, std::move(labels), std::move(fields), std::move(rows));
    }

    void add_step(std::uint32_t number, std::vector<Series> series) {
        profile_.steps.push_back({.id = {StepId::Kind::numbered, number},
                                  .nodes = {{.name = "n1", .source = source_, .series = std::move(series)}},
                                  .start = began});
    }

    std::vector<SeriesRef> of_kind(const char* kind) {
        Selection selection{.series = kind};
        selection.add_steps("0");
        return select(profile_, selection);
    }

    std::shared_ptr<testing::MemorySource> source_ = std::make_shared<testing::MemorySource>();
    Profile profile_;
    std::string said_;
    Diagnostics diagnostics_{
        [this](Diagnostics::Level /*level*/, std::string_view message) { said_ += message; }};
    Context context_{diagnostics_, 2, Zone::utc()};
};

TEST_F(OtherSource, IsScannedWithoutSlurmsRepairs) {
    std::map<std::string, Samples> seen;
    for_each_cleaned(select(profile_), Repeats::fold, context_,
                     [&](const SeriesRef& where, const Samples& samples) {
                         EXPECT_TRUE(samples.caveats.none());
                         seen[describe(where)] = samples;
                     });
    ASSERT_EQ(seen.size(), 7U);
    EXPECT_EQ(seen.at("step 0, n1, rank 0").time[1], began + 0.25);
    EXPECT_EQ(seen.at("step 0, n1, rank 0")["rss_bytes"].back(), 0);
    EXPECT_EQ(seen.at("step 0, n1, gpu GPU-a")["gpu_mem_bytes"].front(), 9 * gib);
    EXPECT_EQ(seen.at("step 0, n1, Filesystem")["filesystem_read_bytes"].back(), 8);
    EXPECT_EQ(seen.at("step 0, n1, rank 0, pid 71")["cpu_s"].back(), 0.375);
}

TEST_F(OtherSource, MayLeaveAValueUnknownButNotImpossible) {
    for (const double odd : {unknown_value, -1.0}) {
        profile_.steps.clear();
        add_step(0, {sampled(SeriesKind::tasks, {}, {field_for("cpu_s")},
                             [=](double at) { return std::vector{at == 1 ? odd : 1.0}; })});
        const Summary summary = summarise(profile_, context_);
        EXPECT_EQ(summary.usage["cpu_s"], 8);
        EXPECT_EQ(summary.steps[0].caveats.any(), odd < 0);
    }
}

TEST_F(OtherSource, TotalsCountAProcessThroughItsTaskAlone) {
    const Usage usage = summarise(profile_, context_).usage;
    EXPECT_EQ(usage["cpu_s"], 4);
    EXPECT_EQ(usage["rss_bytes"], 500);
    EXPECT_EQ(usage["filesystem_read_bytes"], 36);
    EXPECT_EQ(usage["read_bytes"], std::nullopt);
    EXPECT_EQ(usage.elapsed_s(), 2);
}

TEST_F(OtherSource, TheTimelineResolvesQuarterSecondsAndCountsEachGpuOnce) {
    const analysis::Timeline timeline = analysis::digest_profile(profile_, nullptr, context_).timeline;
    // It starts on the whole second, half a second early.
    EXPECT_EQ(timeline.grid.width, 0.25);
    EXPECT_THAT(timeline["cpu_s"].mean, ElementsAre(0, 0, 2, 2, 2, 2, 2, 2, 2, 2));
    EXPECT_THAT(timeline["rss_bytes"].peak, ElementsAre(0, 0, 100, 100, 100, 500, 100, 100, 100, 100));
    EXPECT_THAT(std::span(timeline["gpu_utilization"].mean).subspan(2), Each(DoubleNear(0.75, 1e-9)));
    ASSERT_EQ(timeline.steps[0].ranks.size(), 1U);
    EXPECT_THAT(timeline.steps[0].ranks[0]["cpu_s"], ElementsAre(2, 2, 2, 2, 2, 2, 2, 2));
}

TEST_F(OtherSource, ExtractsHaveAColumnForEachLabelAndKeepFractionsOfSeconds) {
    KeptTable samples;
    query::extract_samples(of_kind("GPUs"), context_, samples.opener());
    ASSERT_EQ(samples.texts["gpu"].size(), 18U);
    EXPECT_EQ(samples.texts["gpu"][10], "GPU-b");
    EXPECT_EQ(samples.numbers["elapsed_s"][10], 0.25);
    EXPECT_EQ(samples.numbers["epoch_s"][10], began + 0.25);
    EXPECT_FALSE(samples.numbers.contains("rank"));

    KeptTable totals;
    query::extract_totals(of_kind("Processes"), context_, totals.opener());
    EXPECT_THAT(totals.numbers["pid"], ElementsAre(71, 72));
    EXPECT_THAT(totals.numbers["rank"], ElementsAre(0, 0));
    EXPECT_THAT(totals.numbers["cpu_s"], ElementsAre(3, 1));

    KeptTable peak;
    query::extract_item(of_kind("GPUs"), "gpu_utilization", query::Moments::peak, context_, peak.opener());
    EXPECT_THAT(peak.texts["max_gpu"], ElementsAre("GPU-a"));
    EXPECT_THAT(peak.numbers["gpu_utilization_sum"], ElementsAre(0.75));
    EXPECT_THAT(peak.numbers["epoch_s"], ElementsAre(began));
    EXPECT_EQ(said_, "");
}

}  // namespace
}  // namespace sextant::profile
