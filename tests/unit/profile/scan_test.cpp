#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "sextant/profile/open.hpp"
#include "sextant/profile/summary.hpp"

namespace sextant::profile {
namespace {

TEST(Scan, AFileThatWasReplacedSinceItWasOpenedIsNotReadAtTheOldAddresses) {
    namespace fs = std::filesystem;
    const fs::path path = testing::TempDir() + "replaced_" + std::to_string(::getpid()) + ".h5";
    const fs::path other = path.string() + ".new";
    fs::copy_file("tests/data/slurm-22.05/merged/job_1001.h5", path);
    fs::copy_file("tests/data/slurm-22.05/merged/job_1025.h5", other);
    fs::last_write_time(other, fs::last_write_time(path) + std::chrono::seconds(1));
    std::string said;
    Diagnostics diagnostics([&](Diagnostics::Level /*level*/, std::string_view message) { said += message; });
    const Context context{diagnostics, 1, Zone::utc()};
    const Profile profile = open_profile({"1001", {path}}, context);
    EXPECT_TRUE(summarise(profile, context).usage.cpu_s);

    fs::rename(other, path);
    EXPECT_FALSE(summarise(profile, context).usage.cpu_s);
    EXPECT_THAT(said, testing::HasSubstr("was replaced while it was being read"));
    fs::remove(path);
}

}  // namespace
}  // namespace sextant::profile
