#pragma once

#include <optional>
#include <string>
#include <string_view>

// Slurm's acct_gather.conf, which says where profiles are written.
namespace sextant::profile {

/// The last ProfileHDF5Dir in the text.
std::optional<std::string> profile_folder_setting(std::string_view text);

/// That of the file beside $SLURM_CONF, else of the one in Slurm's usual folders.
std::optional<std::string> configured_profile_folder();

}  // namespace sextant::profile
