#include "memory_file.hpp"
#include "sextant/datafile/stat.hpp"
#include "sextant/render/terminal/stat_screen.hpp"

// Sound HDF5 with any content, through the checks of events, keys and graphs.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    const MemoryFile file(data, size);
    Diagnostics diagnostics;
    try {
        file.read_directly();
        render::stat_text(datafile::stat_file(file.path(), {.ranks = 3}, {diagnostics, 1, Zone::utc()}), 5,
                          {});
    } catch (const Error&) {
        return 0;
    }
    return 0;
}
