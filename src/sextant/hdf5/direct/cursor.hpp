#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "sextant/hdf5/reader.hpp"

namespace sextant::hdf5 {

using View = std::span<const std::byte>;

inline constexpr std::uint64_t no_address = ~std::uint64_t{0};

inline std::string_view as_text(View bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Reads the little-endian fields of one structure, and throws Damage sooner than pass its end.
class Cursor {
public:
    /// `what` names the structure in messages.
    Cursor(View bytes, const char* what) : rest_(bytes), what_(what) {}

    View take(std::uint64_t count) {
        if (count > rest_.size()) fail("ends too early");
        const View taken = rest_.first(count);
        rest_ = rest_.subspan(count);
        return taken;
    }
    void skip(std::uint64_t count) { take(count); }

    /// An unsigned field of at most 8 bytes. Inlined, so that a constant width makes one load of it.
    [[gnu::always_inline]] std::uint64_t number(std::size_t width) {
        std::uint64_t value = 0;
        if (width > sizeof value) fail("has a field wider than 64 bits");
        const View bytes = take(width);
        if (width > 0) std::memcpy(&value, bytes.data(), width);
        return std::endian::native == std::endian::little ? value : __builtin_bswap64(value);
    }
    unsigned u8() { return static_cast<unsigned>(number(1)); }
    unsigned u16() { return static_cast<unsigned>(number(2)); }
    std::uint32_t u32() { return static_cast<std::uint32_t>(number(4)); }
    std::uint64_t u64() { return number(8); }

    /// Text up to a NUL. With it, the field fills a multiple of `alignment` bytes.
    std::string_view terminated_text(std::size_t alignment = 1) {
        const std::string_view text = as_text(rest_).substr(0, as_text(rest_).find('\0'));
        skip((text.size() + alignment) / alignment * alignment);
        return text;
    }

    void signature(std::string_view expected) {
        if (as_text(take(expected.size())) != expected) fail("has a wrong signature");
    }
    unsigned version(unsigned lowest, unsigned highest) {
        const unsigned found = u8();
        if (found < lowest || found > highest) fail("has an unknown version");
        return found;
    }

    [[nodiscard]] std::size_t remaining() const { return rest_.size(); }
    [[nodiscard]] View rest() const { return rest_; }
    [[noreturn]] void fail(const char* problem) const;

private:
    View rest_;
    const char* what_;
};

/// Bob Jenkins's lookup3 hash, which guards the structures that HDF5 1.8 added.
std::uint32_t metadata_checksum(View bytes);

/// A cursor over a structure without its last four bytes, which must be its checksum.
Cursor checksummed(View bytes, const char* what);

}  // namespace sextant::hdf5
