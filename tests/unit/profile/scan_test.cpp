#include <gmock/gmock.h>

#include <filesystem>

#include "sextant/analysis/timeline/summary.hpp"
#include "sextant/input/open_profile.hpp"
#include "support/files.hpp"

namespace sextant::profile {
namespace {

TEST(Scan, AFileThatWasReplacedSinceItWasOpenedIsNotReadAtTheOldAddresses) {
    namespace fs = std::filesystem;
    const testing::ScratchFolder folder;
    const std::string path = folder / "job_1001.h5";
    const std::string other = folder / "new.h5";
    fs::copy_file(testing::data_path("slurm-22.05/merged/job_1001.h5"), path);
    fs::copy_file(testing::data_path("slurm-22.05/merged/job_1025.h5"), other);
    fs::last_write_time(other, fs::last_write_time(path) + std::chrono::seconds(1));
    std::string said;
    Diagnostics diagnostics([&](Diagnostics::Level /*level*/, std::string_view message) { said += message; });
    const Context context{diagnostics, 1, Zone::utc()};
    const Profile profile = open_profile({"1001", {path}}, context);
    EXPECT_TRUE(summarise(profile, context).usage["cpu_s"]);

    fs::rename(other, path);
    EXPECT_FALSE(summarise(profile, context).usage["cpu_s"]);
    EXPECT_THAT(said, ::testing::HasSubstr("was replaced while it was being read"));
}

TEST(Scan, ARangeOfRowsIsThatPartOfTheWholeSeriesInEitherLayout) {
    for (const char* name : {"slurm-22.05/merged/job_1001.h5", "slurm-legacy-profile/merged/job_501.h5"}) {
        Diagnostics diagnostics;
        const Profile profile =
            open_profile({"1", {testing::data_path(name)}}, {diagnostics, 1, Zone::utc()});
        const Node& node = profile.steps.back().nodes.front();
        const auto cells = [&](RowRange range) {
            return read_rows(node, node.series.front(), range, diagnostics).cells;
        };
        const std::uint64_t rows = node.series.front().rows;
        ASSERT_GE(rows, 3U);
        auto joined = cells({0, 1});
        EXPECT_EQ(joined.size(), 8 * node.series.front().fields->size());
        for (const RowRange range : {RowRange{1, 1}, RowRange{2, rows}, RowRange{rows + 1, 5}}) {
            const auto part = cells(range);
            joined.insert(joined.end(), part.begin(), part.end());
        }
        EXPECT_EQ(joined, cells({})) << name;
    }
}

}  // namespace
}  // namespace sextant::profile
