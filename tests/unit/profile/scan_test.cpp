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
    EXPECT_TRUE(summarise(profile, context).usage.cpu_s);

    fs::rename(other, path);
    EXPECT_FALSE(summarise(profile, context).usage.cpu_s);
    EXPECT_THAT(said, ::testing::HasSubstr("was replaced while it was being read"));
}

}  // namespace
}  // namespace sextant::profile
