#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "sextant/import/slurm_profile/gather_conf.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    const std::string folder = sextant::profile::profile_folder_setting(text).value_or("");
    if (text.find(folder) == std::string_view::npos || folder.find_first_of("\n#") != std::string::npos)
        std::abort();
    return 0;
}
