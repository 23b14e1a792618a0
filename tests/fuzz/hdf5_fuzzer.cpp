#include "memory_file.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    try {
        MemoryFile(data, size).read_directly();
    } catch (const sextant::Error&) {
        return 0;
    }
    return 0;
}
