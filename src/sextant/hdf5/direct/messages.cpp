#include "sextant/hdf5/direct/messages.hpp"

#include <algorithm>

namespace sextant::hdf5 {
namespace {

constexpr unsigned max_rank = 32;

std::uint64_t padded_to_eight(std::uint64_t size) {
    return (size + 7) / 8 * 8;
}

void parse_dataspace(Cursor in, Dataset& dataset) {
    constexpr unsigned null_space = 2;
    const unsigned version = in.version(1, 2);
    const unsigned rank = in.u8();
    const bool has_maximum = (in.u8() & 1U) != 0;
    const bool is_null = in.u8() == null_space && version == 2;
    if (version == 1) in.skip(4);
    if (rank > max_rank || (is_null && rank > 0)) in.fail("has too many dimensions");
    dataset.shape.resize(rank);
    for (std::uint64_t& extent : dataset.shape) extent = in.u64();
    dataset.max_shape = dataset.shape;
    for (unsigned axis = 0; has_maximum && axis < rank; ++axis) {
        dataset.max_shape[axis] = in.u64();
        if (dataset.shape[axis] > dataset.max_shape[axis]) in.fail("is larger than its own maximum");
    }
    checked_volume(dataset.shape, size_in_file(*dataset.type));
    dataset.elements = is_null ? 0 : checked_volume(dataset.shape, 1);
}

std::vector<Filter> parse_filters(Cursor in) {
    constexpr unsigned first_named_id = 256;
    const unsigned version = in.version(1, 2);
    std::vector<Filter> filters(in.u8());
    if (filters.size() > 32) in.fail("is too long");
    if (version == 1) in.skip(6);
    for (Filter& filter : filters) {
        filter.id = static_cast<std::uint16_t>(in.u16());
        const unsigned name_size = version == 1 || filter.id >= first_named_id ? in.u16() : 0;
        in.skip(2);
        const unsigned count = in.u16();
        in.skip(name_size);
        Cursor settings(in.take(4ULL * count), "its list of filters");
        if (count > 0) filter.setting = settings.u32();
        if (version == 1 && count % 2 == 1) in.skip(4);
    }
    return filters;
}

void parse_chunk_shape(Cursor& in, unsigned dimensions, unsigned width, Dataset& dataset) {
    // The element's size is stored as one more dimension.
    if (dataset.shape.empty() || dimensions != dataset.shape.size() + 1)
        in.fail("differs in rank from the dataset");
    dataset.layout = Layout::chunked;
    dataset.chunk.resize(dataset.shape.size());
    for (std::uint64_t& extent : dataset.chunk) extent = in.number(width);
    const std::uint32_t element_size = size_in_file(*dataset.type);
    if (in.number(width) != element_size) in.fail("differs in element size from the datatype");
    if (checked_volume(dataset.chunk, element_size) == 0) in.fail("has chunks of size 0");
}

/// Of the five chunk indexes that HDF5 1.10 added, the rare ones are left to libhdf5.
void parse_newer_chunk_layout(Cursor& in, Dataset& dataset) {
    enum : unsigned { single_chunk = 1, implicit, fixed_array, extensible_array, tree };
    const unsigned flags = in.u8();
    const unsigned dimensions = in.u8();
    parse_chunk_shape(in, dimensions, in.u8(), dataset);
    const unsigned index = in.u8();
    if (index < single_chunk || index > tree) in.fail("has an unknown chunk index");
    const bool edges_unfiltered = (flags & 1U) != 0;
    // An array numbers the chunks of the largest shape that the dataset may take.
    const bool only_rows_grow =
        std::equal(dataset.shape.begin() + 1, dataset.shape.end(), dataset.max_shape.begin() + 1);
    if (index == implicit || index == tree || edges_unfiltered || !only_rows_grow) return;

    Storage& storage = dataset.storage;
    if (index == single_chunk) {
        const bool filtered = (flags & 2U) != 0;
        storage.form = Storage::Form::single_chunk;
        storage.size = filtered ? in.u64() : checked_volume(dataset.chunk, size_in_file(*dataset.type));
        storage.skipped_filters = filtered ? in.u32() : 0;
    } else {
        storage.form = index == fixed_array ? Storage::Form::fixed_array : Storage::Form::extensible_array;
        in.skip(index == fixed_array ? 1 : 5);  // Settings that the array's header repeats.
    }
    storage.address = in.u64();
}

void parse_layout(const Header& header, const Message& message, Dataset& dataset) {
    enum : unsigned { compact, contiguous, chunked, virtual_view };
    Cursor in(header.bytes(message), "its layout");
    const unsigned version = in.version(1, 5);
    if (version < 3) throw Unsupported("layouts older than HDF5 1.6.3");
    const unsigned layout = in.u8();
    Storage& storage = dataset.storage;
    if (layout == compact) {
        dataset.layout = Layout::compact;
        storage = {
            .form = Storage::Form::block, .address = message.address + 4, .size = in.take(in.u16()).size()};
    } else if (layout == contiguous) {
        storage = {.form = Storage::Form::block, .address = in.u64(), .size = in.u64()};
    } else if (layout == chunked && version == 3) {
        const unsigned dimensions = in.u8();
        storage = {.form = Storage::Form::chunk_tree, .address = in.u64()};
        parse_chunk_shape(in, dimensions, 4, dataset);
    } else if (layout == chunked) {
        parse_newer_chunk_layout(in, dataset);
    } else if (layout == virtual_view && version > 3) {
        throw Unsupported("virtual datasets");
    } else {
        in.fail("is of an unknown kind");
    }
}

Bytes parse_fill_value(const Header& header, std::uint32_t element_size) {
    const Message* newer = header.find(MessageType::fill_value);
    const Message* message = newer != nullptr ? newer : header.find(MessageType::old_fill_value);
    if (message == nullptr) return {};
    Cursor in = header.body(*message, "its fill value");
    if (newer != nullptr) {
        const bool defined = in.version(1, 3) == 3 ? (in.u8() & 0x20U) != 0 : (in.number(3) >> 16U) != 0;
        if (!defined) return {};
    }
    const View value = in.take(in.u32());
    if (!value.empty() && value.size() != element_size) in.fail("differs in size from the datatype");
    return {value.begin(), value.end()};
}

/// The text of a variable-length string, from its collection in the global heap.
std::string read_heap_string(View reference, BlockCache& cache) {
    constexpr const char* what = "the heap of an attribute";
    Cursor id(reference, what);
    const std::uint32_t length = id.u32();
    const std::uint64_t address = id.u64();
    const std::uint32_t wanted = id.u32();
    if (length == 0) return {};
    Cursor prefix = cache.cursor(address, 16, what);
    prefix.signature("GCOL");
    prefix.version(1, 1);
    prefix.skip(3);
    Cursor in = cache.cursor(address, prefix.u64(), what);
    for (in.skip(16);;) {
        const unsigned index = in.u16();
        in.skip(6);
        const std::uint64_t size = in.u64();
        if (index == 0 || (index == wanted && size < length)) in.fail("lacks the value");
        if (index == wanted) return std::string(as_text(in.take(length)));
        in.skip(padded_to_eight(size));
    }
}

Attribute parse_attribute(Cursor in, TypeCache& types, BlockCache& cache) {
    const unsigned version = in.version(1, 3);
    const unsigned flags = in.u8() & (version == 1 ? 0U : 3U);
    if ((flags & 2U) != 0) throw Unsupported("shared header messages");
    const unsigned name_size = in.u16();
    const unsigned type_size = in.u16();
    const unsigned space_size = in.u16();
    if (version == 3) in.skip(1);
    const auto field = [&](unsigned size) { return in.take(version == 1 ? padded_to_eight(size) : size); };

    Attribute attribute{.name =
                            std::string(Cursor(field(name_size), "an attribute's name").terminated_text())};
    Dataset content{.type = types.get(field(type_size), (flags & 1U) != 0)};
    parse_dataspace({field(space_size), "an attribute's dataspace"}, content);
    const Type& type = *content.type;
    const View values = in.take(content.elements * size_in_file(type));
    if (content.elements != 1) return attribute;
    if (type.kind == TypeClass::variable_string) {
        attribute.value = read_heap_string(values, cache);
    } else {
        attribute.value = attribute_value(type, values.data());
    }
    return attribute;
}

}  // namespace

Dataset parse_dataset(const Header& header, TypeCache& types, const Source& source) {
    if (header.kind() != ObjectKind::dataset) throw Damage("is not a dataset");
    const Message& type = *header.find(MessageType::datatype);
    Dataset dataset{.type = types.get(header.bytes(type), type.shared)};
    parse_dataspace(header.body(*header.find(MessageType::dataspace), "its dataspace"), dataset);
    parse_layout(header, *header.find(MessageType::layout), dataset);
    if (const Message* filters = header.find(MessageType::filters)) {
        dataset.filters = parse_filters(header.body(*filters, "its list of filters"));
    }
    if (header.find(MessageType::external_files) != nullptr) throw Unsupported("values kept in other files");

    Storage& storage = dataset.storage;
    const std::uint32_t element_size = size_in_file(*dataset.type);
    storage.fill = parse_fill_value(header, element_size);
    if (storage.address == no_address) storage.size = 0;
    if (storage.size > 0) source.require(storage.address, storage.size, "its data");
    const bool written_block = storage.form == Storage::Form::block && storage.address != no_address;
    if (written_block && storage.size < dataset.elements * element_size)
        throw Damage("its shape is larger than its data");
    return dataset;
}

std::vector<Attribute> parse_attributes(const Header& header, TypeCache& types, BlockCache& cache) {
    if (const Message* info = header.find(MessageType::attribute_info)) {
        Cursor in(header.bytes(*info), "its attribute information");
        in.version(0, 0);
        if ((in.u8() & 1U) != 0) in.skip(2);  // The highest creation order.
        if (in.u64() != no_address) throw Unsupported("dense attributes");
    }
    std::vector<Attribute> attributes;
    Allowance texts(cache.source().end(), "the text of its attributes");
    for (const Message& message : header.messages()) {
        if (message.type != MessageType::attribute) continue;
        attributes.push_back(parse_attribute(header.body(message, "an attribute"), types, cache));
        if (const auto* text = std::get_if<std::string>(&attributes.back().value)) texts.spend(text->size());
    }
    return attributes;
}

}  // namespace sextant::hdf5
