#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "../unit/hdf5/dump.hpp"
#include "sextant/base/descriptor.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    const Descriptor memory(::memfd_create("input", 0));
    if (::write(memory.get(), data, size) != static_cast<ssize_t>(size)) std::abort();
    Diagnostics diagnostics;
    try {
        hdf5::File file(fmt::format("/proc/self/fd/{}", memory.get()), diagnostics,
                        {.backend = hdf5::Backend::direct});
        hdf5::testing::dump(file);
    } catch (const Error&) {
        return 0;
    }
    return 0;
}
