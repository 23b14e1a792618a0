#include "sextant/hdf5/objects.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace sextant::hdf5 {
namespace {

std::uint64_t load_bits(const Type& type, const std::byte* element) {
    std::uint64_t bits = 0;
    for (std::uint32_t i = 0; i < type.size; ++i) {
        bits = bits << 8U | std::to_integer<std::uint64_t>(element[type.big_endian ? i : type.size - 1 - i]);
    }
    return bits;
}

}  // namespace

std::string_view Object::name() const {
    return std::string_view(path).substr(path.rfind('/') + 1);
}

std::string Object::path_of(std::string_view child) const {
    std::string result;
    result.reserve(path.size() + 1 + child.size());
    if (path != "/") result = path;
    result += '/';
    result += child;
    return result;
}

const Member* Type::member(std::string_view name) const {
    const auto found =
        std::find_if(members.begin(), members.end(), [&](const Member& m) { return m.name == name; });
    return found == members.end() ? nullptr : &*found;
}

bool Type::is_number() const {
    if (kind == TypeClass::real) return size == 4 || size == 8;
    return kind == TypeClass::integer && size <= 8 && std::has_single_bit(size);
}

bool Type::operator==(const Type& other) const {
    const bool same_base = base && other.base ? *base == *other.base : base == other.base;
    return kind == other.kind && size == other.size && is_signed == other.is_signed &&
           big_endian == other.big_endian && variable == other.variable && members == other.members &&
           dimensions == other.dimensions && same_base;
}

std::string describe(const Type& type) {
    const char* order = type.big_endian ? " (big-endian)" : "";
    switch (type.kind) {
        case TypeClass::integer:
            return fmt::format("{}int{}{}", type.is_signed ? "" : "u", type.size * 8ULL, order);
        case TypeClass::real:
            return fmt::format("float{}{}", type.size * 8ULL, order);
        case TypeClass::string:
            return fmt::format("string[{}]", type.size);
        case TypeClass::variable_string:
            return "string";
        case TypeClass::compound:
            return fmt::format("compound of {}", type.members.size());
        case TypeClass::array:
            return fmt::format("{}[{}]", describe(*type.base), fmt::join(type.dimensions, "x"));
        case TypeClass::enumeration:
            return "enum of " + describe(*type.base);
        case TypeClass::sequence:
            return "sequence of " + describe(*type.base);
        case TypeClass::other:
            break;
    }
    return fmt::format("other[{}]", type.size);
}

std::int64_t load_integer(const Type& type, const std::byte* element) {
    const unsigned spare = type.is_signed ? 64 - 8 * type.size : 0;
    return static_cast<std::int64_t>(load_bits(type, element) << spare) >> spare;
}

double load_real(const Type& type, const std::byte* element) {
    const std::uint64_t bits = load_bits(type, element);
    if (type.kind == TypeClass::real) {
        return type.size == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                              : std::bit_cast<double>(bits);
    }
    return type.is_signed ? static_cast<double>(load_integer(type, element)) : static_cast<double>(bits);
}

std::string describe(const Filter& filter) {
    switch (filter.id) {
        case Filter::deflate:
            return fmt::format("deflate({})", filter.setting);
        case Filter::shuffle:
            return "shuffle";
        case Filter::fletcher32:
            return "fletcher32";
        case 4:
            return "szip";
        case 5:
            return "nbit";
        case 6:
            return "scaleoffset";
        case 32000:
            return "lzf";
        case 32001:
            return "blosc";
        case 32004:
            return "lz4";
        case 32015:
            return "zstd";
        default:
            return fmt::format("filter {}", filter.id);
    }
}

std::uint64_t Dataset::row_bytes() const {
    std::uint64_t bytes = type->size;
    for (std::size_t axis = 1; axis < shape.size(); ++axis) bytes *= shape[axis];
    return bytes;
}

std::uint64_t Dataset::rows_per_read(std::uint64_t bytes) const {
    const std::uint64_t unit = chunk.empty() ? 1 : chunk[0];
    return std::max<std::uint64_t>(bytes / std::max<std::uint64_t>(row_bytes(), 1) / unit, 1) * unit;
}

}  // namespace sextant::hdf5
