#include "sextant/import/slurm_profile/gather_conf.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "sextant/base/io/input_stream.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"

namespace sextant::profile {
namespace {

std::optional<std::string> read_profile_folder_setting(const std::filesystem::path& folder) {
    const std::string path = folder / "acct_gather.conf";
    if (!is_file(path) || ::access(path.c_str(), R_OK) != 0) return std::nullopt;
    return profile_folder_setting(read_configuration(path));
}

}  // namespace

std::optional<std::string> profile_folder_setting(std::string_view text) {
    constexpr std::string_view key = "profilehdf5dir";
    std::optional<std::string> folder;
    for (std::string_view line : split(text, "\n")) {
        line = line.substr(0, line.find('#'));
        const std::size_t at = to_lower(line).find(key);
        if (at == std::string::npos) continue;
        std::string_view value = trim(line.substr(at + key.size()));
        if (!value.starts_with('=')) continue;
        value = trim(value.substr(1));
        folder = value.starts_with('"') ? value.substr(1, value.find('"', 1) - 1)
                                        : value.substr(0, value.find_first_of(" \t"));
    }
    return folder;
}

std::optional<std::string> configured_profile_folder() {
    if (const char* conf = std::getenv("SLURM_CONF"); conf != nullptr && *conf != '\0')
        return read_profile_folder_setting(std::filesystem::path(conf).parent_path());
    for (const char* folder : {"/etc/slurm", "/etc/slurm-llnl", "/usr/local/etc", "/run/slurm/conf"}) {
        if (auto setting = read_profile_folder_setting(folder)) return setting;
    }
    return std::nullopt;
}

}  // namespace sextant::profile
