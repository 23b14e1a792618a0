#pragma once

#include <optional>
#include <string>
#include <string_view>

// Slurm's acct_gather.conf, which says where profiles are written.
namespace sextant::profile {

/// The last ProfileHDF5Dir in that file or those that it includes. Nothing if the file cannot be read.
std::optional<std::string> profile_folder_setting(const std::string& path, const std::string& slurm_conf);

/// That of the file beside $SLURM_CONF, else of the one in Slurm's usual folders.
std::optional<std::string> configured_profile_folder();

/// A setting of that slurm.conf. `key` is in lower case.
std::optional<std::string> slurm_setting(std::string_view key);

}  // namespace sextant::profile
