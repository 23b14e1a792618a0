#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "memory_file.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/slurm_profile/gather_conf.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    // An absolute Include would read this machine's files.
    if (sextant::to_lower(text).find("include") != std::string::npos &&
        text.find('/') != std::string_view::npos)
        return 0;
    const MemoryFile file(data, size);
    try {
        const auto folder = sextant::profile::profile_folder_setting(file.path(), "/nonexistent/slurm.conf");
        if (folder && folder->find_first_of("\n#") != std::string::npos) std::abort();
    } catch (const sextant::Error&) {
        return 0;
    }
    return 0;
}
