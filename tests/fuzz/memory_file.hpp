#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

#include "../unit/hdf5/dump.hpp"
#include "sextant/base/io/descriptor.hpp"

/// The fuzzer's bytes under a path.
class MemoryFile {
public:
    MemoryFile(const std::uint8_t* data, std::size_t size) : memory_(::memfd_create("input", 0)) {
        if (::write(memory_.get(), data, size) != static_cast<ssize_t>(size)) std::abort();
    }

    [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", memory_.get()); }

    /// Reads all of it with the direct reader. Throws Error if that refuses it, or would call libhdf5.
    void read_directly() const {
        using namespace sextant;
        Diagnostics diagnostics;
        hdf5::File file(path(), diagnostics, {.backend = hdf5::Backend::direct});
        hdf5::testing::dump(file);
    }

private:
    sextant::Descriptor memory_;
};
