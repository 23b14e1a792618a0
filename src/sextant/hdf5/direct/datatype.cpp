#include "sextant/hdf5/direct/datatype.hpp"

#include <algorithm>

namespace sextant::hdf5 {
namespace {

enum class StoredClass {
    integer,
    real,
    time,
    string,
    bits,
    opaque,
    compound,
    reference,
    enumeration,
    variable,
    array,
    complex
};

/// The fields that open every datatype message.
struct TypePrefix {
    unsigned version;
    std::uint32_t bits;
    unsigned depth;

    [[nodiscard]] std::size_t name_alignment() const { return version < 3 ? 8 : 1; }
    [[nodiscard]] unsigned member_count() const { return bits & 0xffffU; }
};

Type parse_type(Cursor& in, unsigned depth);

void parse_number(Cursor& in, const TypePrefix& prefix, bool real, Type& type) {
    const unsigned offset = in.u16();
    const unsigned precision = in.u16();
    bool usual = offset == 0 && precision == type.size * 8ULL;
    if (real) {
        in.skip(3);
        const unsigned mantissa = in.u8();
        in.skip(4);
        const bool vax_order = (prefix.bits & 0x40U) != 0;
        usual = usual && !vax_order && is_ieee_mantissa(type.size, mantissa);
    }
    if (!usual) return;
    type.kind = real ? TypeClass::real : TypeClass::integer;
    type.is_signed = real || (prefix.bits & 0x08U) != 0;
    type.big_endian = (prefix.bits & 1U) != 0;
}

/// A graph's compound has a dozen arrays of the same two or three kinds of number.
std::shared_ptr<const Type> share_element(Type element) {
    thread_local std::array<std::shared_ptr<const Type>, 18> numbers;
    if (!element.is_number()) return std::make_shared<const Type>(std::move(element));
    std::shared_ptr<const Type>& known =
        numbers.at(2 * element.size + (element.kind == TypeClass::real ? 1 : 0));
    if (!known || known->is_signed != element.is_signed || known->big_endian != element.big_endian) {
        known = std::make_shared<const Type>(std::move(element));
    }
    return known;
}

Type array_of(Type element, Shape dimensions, const Cursor& in) {
    const std::uint64_t size = checked_volume(dimensions, element.size);
    if (size > UINT32_MAX) in.fail("has an array of more than 4 GiB");
    return {.kind = TypeClass::array,
            .size = static_cast<std::uint32_t>(size),
            .dimensions = std::move(dimensions),
            .base = share_element(std::move(element))};
}

Shape parse_array_dimensions(Cursor& in, unsigned rank) {
    Shape dimensions(rank);
    for (std::uint64_t& extent : dimensions) extent = in.u32();
    return dimensions;
}

Type parse_array(Cursor& in, const TypePrefix& prefix) {
    const unsigned rank = in.u8();
    if (prefix.version < 3) in.skip(3);
    Shape dimensions = parse_array_dimensions(in, rank);
    if (prefix.version < 3) in.skip(4ULL * rank);
    return array_of(parse_type(in, prefix.depth + 1), std::move(dimensions), in);
}

/// In the first version any member could be an array of up to four dimensions.
Type parse_oldest_member_type(Cursor& in, unsigned depth) {
    const unsigned rank = in.u8();
    in.skip(11);
    Cursor extents(in.take(16), "its datatype");
    Type type = parse_type(in, depth);
    if (rank == 0) return type;
    return array_of(std::move(type), parse_array_dimensions(extents, rank), in);
}

void parse_compound(Cursor& in, const TypePrefix& prefix, Type& type) {
    type.kind = TypeClass::compound;
    const std::size_t offset_width = prefix.version < 3 ? 4 : (std::bit_width(type.size) + 7) / 8;
    type.members.reserve(std::min<std::size_t>(prefix.member_count(), in.remaining() / 8));
    for (unsigned i = 0; i < prefix.member_count(); ++i) {
        Member& member = type.members.emplace_back();
        member.name = in.terminated_text(prefix.name_alignment());
        member.offset = static_cast<std::uint32_t>(in.number(offset_width));
        const unsigned depth = prefix.depth + 1;
        member.type = prefix.version == 1 ? parse_oldest_member_type(in, depth) : parse_type(in, depth);
    }
    sort_members(type);
    std::uint64_t end = 0;
    for (const Member& member : type.members) {
        if (member.offset < end) in.fail("has members that overlap");
        end = std::uint64_t{member.offset} + member.type.size;
    }
    if (end > type.size) in.fail("has a member beyond its end");
}

void parse_enumeration(Cursor& in, const TypePrefix& prefix, Type& type) {
    type.kind = TypeClass::enumeration;
    type.base = std::make_shared<const Type>(parse_type(in, prefix.depth + 1));
    if (type.base->size != type.size) in.fail("differs in size from its base type");
    for (unsigned i = 0; i < prefix.member_count(); ++i) in.terminated_text(prefix.name_alignment());
    in.skip(std::uint64_t{prefix.member_count()} * type.size);
}

void parse_variable(Cursor& in, const TypePrefix& prefix, Type& type) {
    // libhdf5 reports such types as laid out in memory, which moves the other members.
    if (prefix.depth > 0) throw Unsupported("variable-length data inside another type");
    if (type.size != heap_reference_size) in.fail("has a wrong size for variable-length data");
    Type element = parse_type(in, prefix.depth + 1);
    type.variable = true;
    if ((prefix.bits & 0x0fU) == 1) {
        type.kind = TypeClass::variable_string;
        type.size = sizeof(char*);
    } else {
        type.kind = TypeClass::sequence;
        type.base = std::make_shared<const Type>(std::move(element));
    }
}

Type parse_type(Cursor& in, unsigned depth) {
    if (depth > max_type_depth) in.fail("is nested more than 32 deep");
    const std::uint32_t word = in.u32();
    const TypePrefix prefix{.version = (word >> 4U) & 0x0fU, .bits = word >> 8U, .depth = depth};
    if (prefix.version < 1 || prefix.version > 5) in.fail("has an unknown version");
    Type type{.size = in.u32()};
    if (type.size == 0) in.fail("has size 0");

    switch (static_cast<StoredClass>(word & 0x0fU)) {
        case StoredClass::integer:
            parse_number(in, prefix, false, type);
            break;
        case StoredClass::real:
            parse_number(in, prefix, true, type);
            break;
        case StoredClass::time:
            in.skip(2);
            break;
        case StoredClass::string:
            type.kind = TypeClass::string;
            break;
        case StoredClass::bits:
            in.skip(4);
            break;
        case StoredClass::opaque:
            in.skip(prefix.bits & 0xffU);
            break;
        case StoredClass::compound:
            parse_compound(in, prefix, type);
            break;
        case StoredClass::enumeration:
            parse_enumeration(in, prefix, type);
            break;
        case StoredClass::variable:
            parse_variable(in, prefix, type);
            break;
        case StoredClass::array: {
            Type array = parse_array(in, prefix);
            if (array.size != type.size) in.fail("has an array whose size and shape disagree");
            return array;
        }
        case StoredClass::reference:
            throw Unsupported("references");
        case StoredClass::complex:
            throw Unsupported("complex numbers");
        default:
            in.fail("is of an unknown class");
    }
    return type;
}

}  // namespace

View TypeCache::named_type_message(View pointer) {
    Cursor in(pointer, "its shared datatype");
    const unsigned version = in.version(1, 3);
    const bool in_shared_heap = in.u8() == 1 && version == 3;
    if (version == 1 || in_shared_heap) throw Unsupported("shared header messages");
    named_type_.load(blocks_, in.u64());
    const Message* message = named_type_.find(MessageType::datatype);
    if (message == nullptr || message->shared) in.fail("does not lead to a datatype");
    return named_type_.bytes(*message);
}

std::shared_ptr<const Type> TypeCache::get(View message, bool shared) {
    if (shared) message = named_type_message(message);
    if (const auto found = known_.find(as_text(message)); found != known_.end()) return found->second;

    Cursor in(message, "its datatype");
    auto type = std::make_shared<const Type>(parse_type(in, 0));
    // A compound of arrays is a graph, whose type is its own.
    const auto is_array = [](const Member& member) { return member.type.kind == TypeClass::array; };
    if (std::any_of(type->members.begin(), type->members.end(), is_array)) return type;
    constexpr std::size_t max_types = 32;
    if (known_.size() == max_types) known_.clear();
    known_.emplace(as_text(message), type);
    return type;
}

}  // namespace sextant::hdf5
