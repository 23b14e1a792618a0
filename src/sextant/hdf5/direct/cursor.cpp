#include "sextant/hdf5/direct/cursor.hpp"

#include <algorithm>
#include <array>

namespace sextant::hdf5 {
namespace {

struct Lookup3 {
    static constexpr std::size_t stride = 12;

    std::uint32_t a, b, c;

    void absorb(View bytes) {
        Cursor words(bytes.first(stride), "a checksum");
        a += words.u32();
        b += words.u32();
        c += words.u32();
    }

    void mix() {
        const auto step = [](std::uint32_t& x, std::uint32_t y, std::uint32_t& z, int bits) {
            x = (x - z) ^ std::rotl(z, bits);
            z += y;
        };
        step(a, b, c, 4);
        step(b, c, a, 6);
        step(c, a, b, 8);
        step(a, b, c, 16);
        step(b, c, a, 19);
        step(c, a, b, 4);
    }

    std::uint32_t finish() {
        const auto step = [](std::uint32_t& x, std::uint32_t y, int bits) {
            x = (x ^ y) - std::rotl(y, bits);
        };
        step(c, b, 14);
        step(a, c, 11);
        step(b, a, 25);
        step(c, b, 16);
        step(a, c, 4);
        step(b, a, 14);
        step(c, b, 24);
        return c;
    }
};

}  // namespace

void Cursor::fail(const char* problem) const {
    throw Damage(std::string(what_) + ' ' + problem);
}

std::uint32_t metadata_checksum(View bytes) {
    const std::uint32_t seed = 0xdeadbeef + static_cast<std::uint32_t>(bytes.size());
    if (bytes.empty()) return seed;
    Lookup3 hash{seed, seed, seed};
    for (; bytes.size() > Lookup3::stride; bytes = bytes.subspan(Lookup3::stride)) {
        hash.absorb(bytes);
        hash.mix();
    }
    std::array<std::byte, Lookup3::stride> tail{};
    std::copy(bytes.begin(), bytes.end(), tail.begin());
    hash.absorb(tail);
    return hash.finish();
}

Cursor checksummed(View bytes, const char* what) {
    Cursor whole(bytes, what);
    const View body = whole.take(std::max<std::size_t>(bytes.size(), 4) - 4);
    if (whole.u32() != metadata_checksum(body)) whole.fail("fails its checksum");
    return {body, what};
}

}  // namespace sextant::hdf5
