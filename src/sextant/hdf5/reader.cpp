#include "sextant/hdf5/reader.hpp"

#include <algorithm>

namespace sextant::hdf5 {

std::uint64_t checked_volume(std::span<const std::uint64_t> shape, std::uint64_t unit) {
    std::int64_t volume = 1;
    bool overflow = __builtin_mul_overflow(volume, unit, &volume);
    bool empty = false;
    for (const std::uint64_t extent : shape) {
        if (extent == 0) {
            empty = true;
        } else {
            overflow |= __builtin_mul_overflow(volume, extent, &volume);
        }
    }
    if (overflow) throw Damage("its declared size does not fit in 64 bits");
    return empty ? 0 : static_cast<std::uint64_t>(volume);
}

bool is_ieee_mantissa(std::size_t size, std::size_t bits) {
    return (size == 2 && bits == 10) || (size == 4 && bits == 23) || (size == 8 && bits == 52);
}

void sort_members(Type& compound) {
    const auto by_offset = [](const Member& first, const Member& second) {
        return first.offset < second.offset;
    };
    std::vector<Member>& members = compound.members;
    if (!std::is_sorted(members.begin(), members.end(), by_offset))
        std::sort(members.begin(), members.end(), by_offset);
}

Attribute::Value attribute_value(const Type& type, const std::byte* element) {
    if (type.kind == TypeClass::string) {
        const std::string_view padded(reinterpret_cast<const char*>(element), type.size);
        return std::string(padded.substr(0, padded.find('\0')));
    }
    if (!type.is_number()) return {};
    if (type.kind == TypeClass::integer) return load_integer(type, element);
    return load_real(type, element);
}

}  // namespace sextant::hdf5
