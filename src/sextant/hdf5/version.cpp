#include "sextant/hdf5/version.hpp"

#include <fmt/format.h>

#include "sextant/hdf5/library.hpp"

namespace sextant::hdf5 {

std::string library_version() {
    const LibraryLock lock;
    unsigned major = 0;
    unsigned minor = 0;
    unsigned release = 0;
    check(H5get_libversion(&major, &minor, &release), "libhdf5", "tell its version");
    return fmt::format("{}.{}.{}", major, minor, release);
}

}  // namespace sextant::hdf5
