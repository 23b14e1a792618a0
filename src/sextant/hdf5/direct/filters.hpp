#pragma once

#include <array>
#include <memory>

#include "sextant/hdf5/direct/cursor.hpp"

struct libdeflate_decompressor;

namespace sextant::hdf5 {

/// The most that deflate can shrink anything.
inline constexpr std::uint64_t max_deflate_ratio = 1032;

/// Undoes deflate and shuffle, keeping its scratch space from chunk to chunk.
class Unfilter {
public:
    /// Throws Unsupported unless run() can undo these.
    static void require_support(const std::vector<Filter>& filters);

    /// Fills all of `out` or throws Damage. Bit n of `skipped` says that filter n was not applied.
    void run(const std::vector<Filter>& filters, std::uint32_t skipped, View stored,
             std::span<std::byte> out);

private:
    struct Release {
        void operator()(libdeflate_decompressor* decompressor) const;
    };

    void inflate(View stored, std::span<std::byte> out);

    std::unique_ptr<libdeflate_decompressor, Release> decompressor_;
    Bytes shuffled_;
};

}  // namespace sextant::hdf5
