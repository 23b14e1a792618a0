#include "sextant/import/slurm_profile/gather_conf.hpp"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string_view>
#include <utility>
#include <vector>

#include "sextant/base/error.hpp"
#include "sextant/base/io/input_stream.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/base/text/strings.hpp"

namespace sextant::profile {
namespace {

std::string_view first_word(std::string_view text) {
    return text.starts_with('"') ? text.substr(1, text.find('"', 1) - 1)
                                 : text.substr(0, text.find_first_of(" \t"));
}

/// Looks up one key in a file of Slurm's configuration and the files that it includes.
class SettingSearch {
public:
    /// `key` is in lower case. Included files lie beside `slurm_conf`, and %c in their names is its
    /// ClusterName.
    SettingSearch(std::string_view key, std::filesystem::path slurm_conf)
        : key_(key), slurm_conf_(std::move(slurm_conf)) {}

    std::optional<std::string> in(const std::filesystem::path& path) {
        constexpr std::size_t max_files = 100;
        // Users cannot read the files that hold passwords.
        if (!is_file(path) || ::access(path.c_str(), R_OK) != 0) return std::nullopt;
        if (++files_ > max_files) throw Error(path.string() + ": Include goes past the limit of 100 files");
        const std::string text = read_configuration(path);
        std::optional<std::string> last;
        for (const std::string_view line : split(text, "\n")) {
            if (auto value = in_line(trim(line.substr(0, line.find('#'))))) last = value;
        }
        return last;
    }

private:
    [[nodiscard]] std::string cluster_name() const {
        constexpr std::string_view key = "clustername";
        return key_ == key ? "" : SettingSearch(key, slurm_conf_).in(slurm_conf_).value_or("");
    }

    std::optional<std::string> in_line(std::string_view line) {
        constexpr std::string_view include = "include";
        if (equal_ignoring_case(line.substr(0, line.find_first_of(" \t")), include)) {
            std::string name(first_word(trim(line.substr(include.size()))));
            if (const std::size_t at = name.find("%c"); at != std::string::npos)
                name.replace(at, 2, to_lower(cluster_name()));
            return in(slurm_conf_.parent_path() / name);
        }
        const std::size_t at = to_lower(line).find(key_);
        if (at == std::string::npos) return std::nullopt;
        const std::string_view rest = trim(line.substr(at + key_.size()));
        if (!rest.starts_with('=')) return std::nullopt;
        return std::string(first_word(trim(rest.substr(1))));
    }

    std::string_view key_;
    std::filesystem::path slurm_conf_;
    std::size_t files_ = 0;
};

std::vector<std::filesystem::path> slurm_conf_places() {
    if (const char* named = std::getenv("SLURM_CONF"); named != nullptr && *named != '\0') return {named};
    return {"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/usr/local/etc/slurm.conf",
            "/run/slurm/conf/slurm.conf"};
}

}  // namespace

std::optional<std::string> profile_folder_setting(const std::string& path, const std::string& slurm_conf) {
    return SettingSearch("profilehdf5dir", slurm_conf).in(path);
}

std::optional<std::string> configured_profile_folder() {
    for (const auto& slurm_conf : slurm_conf_places()) {
        if (auto setting = profile_folder_setting(slurm_conf.parent_path() / "acct_gather.conf", slurm_conf))
            return setting;
    }
    return std::nullopt;
}

std::optional<std::string> slurm_setting(std::string_view key) {
    for (const auto& slurm_conf : slurm_conf_places()) {
        if (auto setting = SettingSearch(key, slurm_conf).in(slurm_conf)) return setting;
    }
    return std::nullopt;
}

}  // namespace sextant::profile
