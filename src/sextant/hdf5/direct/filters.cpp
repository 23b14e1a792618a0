#include "sextant/hdf5/direct/filters.hpp"

#include <libdeflate.h>

#include <algorithm>

namespace sextant::hdf5 {
namespace {

/// Slurm deflates at level 0, which wraps the bytes in a single stored block. False for any other stream.
bool copy_stored_block(View stream, std::span<std::byte> out) {
    constexpr std::size_t framing = 11;
    constexpr std::uint64_t zlib_header_and_last_stored_block = 0x010178;
    if (stream.size() != out.size() + framing) return false;
    Cursor in(stream, "a chunk");
    if (in.number(3) != zlib_header_and_last_stored_block) return false;
    if (in.u16() != out.size() || (in.u16() ^ 0xffffU) != out.size()) return false;
    std::memcpy(out.data(), in.take(out.size()).data(), out.size());
    if (__builtin_bswap32(in.u32()) != libdeflate_adler32(1, out.data(), out.size()))
        in.fail("fails its checksum");
    return true;
}

template <std::size_t Width>
void interleave(const std::byte* __restrict planes, std::byte* __restrict out, std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
#pragma GCC unroll 8
        for (std::size_t plane = 0; plane < Width; ++plane)
            out[i * Width + plane] = planes[plane * count + i];
    }
}

/// Shuffled data holds every element's first byte, then every second byte, and so on.
void unshuffle(View planes, std::size_t width, std::span<std::byte> out) {
    const std::size_t count = out.size() / width;
    if (width == 4) {
        interleave<4>(planes.data(), out.data(), count);
    } else if (width == 8) {
        interleave<8>(planes.data(), out.data(), count);
    } else {
        for (std::size_t i = 0; i < count; ++i) {
            for (std::size_t plane = 0; plane < width; ++plane)
                out[i * width + plane] = planes[plane * count + i];
        }
    }
    const View leftover = planes.subspan(count * width);
    std::copy(leftover.begin(), leftover.end(), out.last(leftover.size()).begin());
}

}  // namespace

void Unfilter::Release::operator()(libdeflate_decompressor* decompressor) const {
    libdeflate_free_decompressor(decompressor);
}

void Unfilter::require_support(const std::vector<Filter>& filters) {
    std::size_t next = 0;
    for (const std::uint16_t id : {Filter::shuffle, Filter::deflate}) {
        if (next < filters.size() && filters[next].id == id) ++next;
    }
    if (next < filters.size()) throw Unsupported(describe(filters[next]) + " among its filters");
}

void Unfilter::run(const std::vector<Filter>& filters, std::uint32_t skipped, View stored,
                   std::span<std::byte> out) {
    bool deflated = false;
    std::size_t shuffle_width = 1;
    for (std::size_t i = 0; i < filters.size(); ++i) {
        if ((skipped >> i & 1U) != 0) continue;
        if (filters[i].id == Filter::deflate) deflated = true;
        if (filters[i].id == Filter::shuffle) shuffle_width = filters[i].setting;
    }
    if (shuffle_width == 0) throw Damage("its shuffle filter has no element size");
    if (!deflated && stored.size() != out.size()) throw Damage("a chunk has the wrong size");

    if (shuffle_width > 1) {
        if (deflated) {
            shuffled_.resize(out.size());
            inflate(stored, shuffled_);
        }
        unshuffle(deflated ? View(shuffled_) : stored, shuffle_width, out);
    } else if (deflated) {
        inflate(stored, out);
    } else {
        std::memcpy(out.data(), stored.data(), out.size());
    }
}

void Unfilter::inflate(View stored, std::span<std::byte> out) {
    if (stored.empty()) throw Damage("a chunk is empty");
    if (copy_stored_block(stored, out)) return;
    if (!decompressor_) decompressor_.reset(libdeflate_alloc_decompressor());
    if (!decompressor_) throw std::bad_alloc();
    const libdeflate_result result = libdeflate_zlib_decompress(
        decompressor_.get(), stored.data(), stored.size(), out.data(), out.size(), nullptr);
    if (result == LIBDEFLATE_BAD_DATA) throw Damage("a chunk does not inflate or fails its checksum");
    if (result != LIBDEFLATE_SUCCESS) throw Damage("a chunk inflates to the wrong size");
}

}  // namespace sextant::hdf5
