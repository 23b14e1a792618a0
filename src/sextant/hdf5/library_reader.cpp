#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <optional>
#include <set>

#include "sextant/hdf5/library.hpp"
#include "sextant/hdf5/reader.hpp"

namespace sextant::hdf5 {
namespace {

template <typename Result>
Result succeed(Result result) {
    if (result < 0) throw Damage(take_library_error());
    return result;
}

Handle adopt(hid_t id) {
    return Handle(succeed(id));
}

// HDF5 1.12 replaced addresses by tokens, which in a native file hold the same number.
#if H5_VERSION_GE(1, 12, 0)
using LinkInfo = H5L_info2_t;
constexpr auto iterate_links = H5Literate2;

std::uint64_t link_address(hid_t file, const LinkInfo& link) {
    haddr_t address = HADDR_UNDEF;
    succeed(H5VLnative_token_to_addr(file, link.u.token, &address));
    return address;
}
Handle open_at(hid_t file, std::uint64_t address) {
    H5O_token_t token{};
    succeed(H5VLnative_addr_to_token(file, address, &token));
    return adopt(H5Oopen_by_token(file, token));
}
#else
using LinkInfo = H5L_info_t;
constexpr auto iterate_links = H5Literate;

std::uint64_t link_address(hid_t, const LinkInfo& link) {
    return link.u.address;
}
Handle open_at(hid_t file, std::uint64_t address) {
    return adopt(H5Oopen_by_addr(file, address));
}
#endif

Handle open_read_only(const std::string& path) {
    const Handle access = adopt(H5Pcreate(H5P_FILE_ACCESS));
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && H5_VERS_MINOR == 10)
    // Source has already looked for a writer's lock.
    succeed(H5Pset_file_locking(access.get(), false, true));
#endif
    return adopt(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access.get()));
}

void convert_number(hid_t id, bool real, Type& type) {
    const H5T_order_t order = H5Tget_order(id);
    bool usual = H5Tget_offset(id) == 0 && H5Tget_precision(id) == type.size * 8ULL && order != H5T_ORDER_VAX;
    if (real) {
        std::size_t mantissa = 0;
        succeed(H5Tget_fields(id, nullptr, nullptr, nullptr, nullptr, &mantissa));
        usual = usual && is_ieee_mantissa(type.size, mantissa);
    }
    if (!usual) return;
    type.kind = real ? TypeClass::real : TypeClass::integer;
    type.is_signed = real || H5Tget_sign(id) == H5T_SGN_2;
    type.big_endian = order == H5T_ORDER_BE;
}

Type convert_type(hid_t id, unsigned depth = 0);

void convert_members(hid_t id, unsigned depth, Type& type) {
    type.kind = TypeClass::compound;
    const auto count = static_cast<unsigned>(succeed(H5Tget_nmembers(id)));
    for (unsigned i = 0; i < count; ++i) {
        const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(id, i), H5free_memory);
        Member member{.name = name ? name.get() : "",
                      .offset = static_cast<std::uint32_t>(H5Tget_member_offset(id, i)),
                      .type = convert_type(adopt(H5Tget_member_type(id, i)).get(), depth + 1)};
        if (std::uint64_t{member.offset} + member.type.size > type.size)
            throw Damage("its datatype has a member beyond its end");
        type.variable = type.variable || member.type.variable;
        type.members.push_back(std::move(member));
    }
    sort_members(type);
}

Type convert_type(hid_t id, unsigned depth) {
    if (depth > max_type_depth) throw Damage("its datatype is nested more than 32 deep");
    Type type{.size = static_cast<std::uint32_t>(H5Tget_size(id))};
    if (type.size == 0) throw Damage("its datatype has size 0");
    const auto derive = [&](TypeClass kind) {
        type.kind = kind;
        type.base = std::make_shared<const Type>(convert_type(adopt(H5Tget_super(id)).get(), depth + 1));
        type.variable = kind == TypeClass::sequence || type.base->variable;
    };
    switch (H5Tget_class(id)) {
        case H5T_INTEGER:
            convert_number(id, false, type);
            break;
        case H5T_FLOAT:
            convert_number(id, true, type);
            break;
        case H5T_COMPOUND:
            convert_members(id, depth, type);
            break;
        case H5T_ENUM:
            derive(TypeClass::enumeration);
            break;
        case H5T_VLEN:
            derive(TypeClass::sequence);
            break;
        case H5T_REFERENCE:
            type.variable = true;
            break;
        case H5T_STRING:
            type.variable = succeed(H5Tis_variable_str(id)) > 0;
            type.kind = type.variable ? TypeClass::variable_string : TypeClass::string;
            break;
        case H5T_ARRAY: {
            derive(TypeClass::array);
            std::array<hsize_t, H5S_MAX_RANK> extents{};
            const int rank = succeed(H5Tget_array_dims2(id, extents.data()));
            type.dimensions.assign(extents.begin(), extents.begin() + rank);
            break;
        }
        default:
            break;
    }
    return type;
}

/// Nothing for a pattern: "%b" stands for a block's number, and any count of blocks is valid. "%%" is "%".
std::optional<std::string> virtual_name(decltype(&H5Pget_virtual_filename) get, hid_t properties,
                                        std::size_t index) {
    std::string written(static_cast<std::size_t>(succeed(get(properties, index, nullptr, 0))), '\0');
    succeed(get(properties, index, written.data(), written.size() + 1));
    std::string name;
    for (std::size_t i = 0; i < written.size(); ++i) {
        if (written.compare(i, 2, "%b") == 0) return std::nullopt;
        if (written[i] == '%') ++i;
        name += written[i];
    }
    return name;
}

std::vector<ValueSource> value_sources(hid_t properties, bool is_virtual) {
    std::set<ValueSource> sources;
    std::size_t mappings = 0;
    if (is_virtual) succeed(H5Pget_virtual_count(properties, &mappings));
    for (std::size_t i = 0; i < mappings; ++i) {
        const auto file = virtual_name(H5Pget_virtual_filename, properties, i);
        const auto path = virtual_name(H5Pget_virtual_dsetname, properties, i);
        if (file && path) sources.insert({*file, *path});
    }
    const auto raw_files = static_cast<unsigned>(succeed(H5Pget_external_count(properties)));
    for (unsigned i = 0; i < raw_files; ++i) {
        std::array<char, PATH_MAX + 1> name{};
        succeed(H5Pget_external(properties, i, PATH_MAX, name.data(), nullptr, nullptr));
        sources.insert({name.data(), ""});
    }
    return {sources.begin(), sources.end()};
}

void convert_layout(hid_t properties, Dataset& dataset) {
    const H5D_layout_t layout = succeed(H5Pget_layout(properties));
    if (layout == H5D_COMPACT) dataset.layout = Layout::compact;
    if (layout == H5D_VIRTUAL) dataset.layout = Layout::virtual_view;
    dataset.lies_elsewhere = layout == H5D_VIRTUAL || succeed(H5Pget_external_count(properties)) > 0;
    if (dataset.lies_elsewhere) dataset.sources = value_sources(properties, layout == H5D_VIRTUAL);
    if (layout == H5D_CHUNKED) {
        dataset.layout = Layout::chunked;
        std::array<hsize_t, H5S_MAX_RANK> extents{};
        const int rank = succeed(H5Pget_chunk(properties, H5S_MAX_RANK, extents.data()));
        dataset.chunk.assign(extents.begin(), extents.begin() + rank);
        if (dataset.chunk.empty() || dataset.chunk.size() != dataset.shape.size() ||
            checked_volume(dataset.chunk, dataset.type->size) == 0) {
            throw Damage("its chunks do not fit its shape");
        }
    }
    const auto count = static_cast<unsigned>(succeed(H5Pget_nfilters(properties)));
    for (unsigned i = 0; i < count; ++i) {
        std::size_t wanted = 1;
        unsigned setting = 0;
        const H5Z_filter_t id =
            succeed(H5Pget_filter2(properties, i, nullptr, &wanted, &setting, 0, nullptr, nullptr));
        dataset.filters.push_back({static_cast<std::uint16_t>(id), setting});
    }
}

Attribute::Value read_attribute(hid_t attribute) {
    if (H5Sget_simple_extent_npoints(adopt(H5Aget_space(attribute)).get()) != 1) return {};
    const Handle stored_type = adopt(H5Aget_type(attribute));
    const Type type = convert_type(stored_type.get());
    if (type.kind == TypeClass::variable_string) {
        char* text = nullptr;
        succeed(H5Aread(attribute, stored_type.get(), static_cast<void*>(&text)));
        const std::unique_ptr<char, decltype(&H5free_memory)> owner(text, H5free_memory);
        return std::string(text != nullptr ? text : "");
    }
    if (type.variable) return {};
    Bytes element(type.size);
    succeed(H5Aread(attribute, stored_type.get(), element.data()));
    return attribute_value(type, element.data());
}

void read_link_target(hid_t group, const LinkInfo& info, Link& link) {
    std::string value(info.u.val_size, '\0');
    succeed(H5Lget_val(group, link.name.c_str(), value.data(), value.size(), H5P_DEFAULT));
    if (info.type == H5L_TYPE_SOFT) {
        link.kind = LinkKind::soft;
        link.target_path = value.substr(0, value.find('\0'));
        return;
    }
    const char* file = nullptr;
    const char* path = nullptr;
    succeed(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, &path));
    link.kind = LinkKind::external;
    link.target_file = file;
    link.target_path = path;
}

class LibraryReader final : public Reader {
public:
    explicit LibraryReader(const std::string& path) {
        const LibraryLock lock;
        file_ = open_read_only(path);
    }

    ObjectKind kind(const Object& object) override {
        const LibraryLock lock;
        const H5I_type_t kind = H5Iget_type(open(object));
        if (kind == H5I_GROUP) return ObjectKind::group;
        return kind == H5I_DATASET ? ObjectKind::dataset : ObjectKind::named_type;
    }

    std::vector<Link> links(const Object& group) override {
        const LibraryLock lock;
        if (kind(group) != ObjectKind::group) throw Damage("is not a group");
        using Found = std::vector<std::pair<std::string, LinkInfo>>;
        const auto collect = [](hid_t, const char* name, const LinkInfo* info, void* list) -> herr_t {
            static_cast<Found*>(list)->emplace_back(name, *info);
            return 0;
        };
        Found found;
        succeed(iterate_links(open(group), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &found));
        std::vector<Link> links;
        for (auto& [name, info] : found) {
            Link& link = links.emplace_back(Link{.name = std::move(name)});
            if (info.type == H5L_TYPE_HARD) {
                link.address = link_address(file_.get(), info);
            } else if (info.type == H5L_TYPE_SOFT || info.type == H5L_TYPE_EXTERNAL) {
                read_link_target(open(group), info, link);
            } else {
                link.kind = LinkKind::user_defined;
            }
        }
        return links;
    }

    std::vector<Attribute> attributes(const Object& object) override {
        const LibraryLock lock;
        const auto collect = [](hid_t, const char* name, const H5A_info_t*, void* list) -> herr_t {
            static_cast<std::vector<Attribute>*>(list)->push_back({.name = name});
            return 0;
        };
        std::vector<Attribute> attributes;
        succeed(H5Aiterate2(open(object), H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &attributes));
        for (Attribute& attribute : attributes) {
            attribute.value =
                read_attribute(adopt(H5Aopen(open(object), attribute.name.c_str(), H5P_DEFAULT)).get());
        }
        return attributes;
    }

    Dataset dataset(const Object& object) override {
        const LibraryLock lock;
        if (kind(object) != ObjectKind::dataset) throw Damage("is not a dataset");
        const hid_t id = open(object);
        Type type = convert_type(adopt(H5Dget_type(id)).get());
        if (!last_type_ || *last_type_ != type) last_type_ = std::make_shared<const Type>(std::move(type));
        Dataset dataset{.object = object, .type = last_type_};

        const Handle space = adopt(H5Dget_space(id));
        std::array<hsize_t, H5S_MAX_RANK> extents{};
        std::array<hsize_t, H5S_MAX_RANK> limits{};
        const int rank = succeed(H5Sget_simple_extent_dims(space.get(), extents.data(), limits.data()));
        dataset.shape.assign(extents.begin(), extents.begin() + rank);
        dataset.max_shape.assign(limits.begin(), limits.begin() + rank);
        checked_volume(dataset.shape, dataset.type->size);
        dataset.elements =
            H5Sget_simple_extent_type(space.get()) == H5S_NULL ? 0 : checked_volume(dataset.shape, 1);
        convert_layout(adopt(H5Dget_create_plist(id)).get(), dataset);
        return dataset;
    }

    std::uint64_t stored_bytes(const Dataset& dataset) override {
        const LibraryLock lock;
        const hsize_t size = H5Dget_storage_size(open(dataset.object));
        if (size == 0 && H5Eget_num(H5E_DEFAULT) > 0) throw Damage(take_library_error());
        return size;
    }

    std::uint64_t text_bytes(const Dataset& dataset, std::uint64_t first, std::uint64_t count) override {
        const LibraryLock lock;
        std::vector<char*> strings(count * dataset.row_bytes() / dataset.type->size);
        read_rows(dataset, first, count, static_cast<void*>(strings.data()));
        std::uint64_t total = 0;
        for (char* text : strings) {
            if (text != nullptr) total += std::strlen(text);
            H5free_memory(text);
        }
        return total;
    }

    void read(std::span<const RowRequest> requests) override {
        const LibraryLock lock;
        for (const RowRequest& request : requests) {
            // A dataset may ask that unwritten values be left as they are.
            std::fill(request.rows->begin(), request.rows->end(), std::byte{0});
            try {
                read_rows(*request.dataset, request.first, request.count, request.rows->data());
            } catch (Damage& damage) {
                damage.object = &request.dataset->object;
                throw;
            }
        }
    }

private:
    /// Keeps the last object open, since callers ask several things of one.
    hid_t open(const Object& object) {
        if (!last_ || last_address_ != object.address) {
            last_ = open_at(file_.get(), object.address);
            last_address_ = object.address;
        }
        return last_.get();
    }

    void read_rows(const Dataset& dataset, std::uint64_t first, std::uint64_t count, void* out) {
        const hid_t id = open(dataset.object);
        const Handle type = adopt(H5Dget_type(id));
        const Handle in_file = adopt(H5Dget_space(id));
        std::vector<hsize_t> extents(dataset.shape.begin(), dataset.shape.end());
        if (!extents.empty()) {
            std::vector<hsize_t> start(extents.size());
            start[0] = first;
            extents[0] = count;
            succeed(H5Sselect_hyperslab(in_file.get(), H5S_SELECT_SET, start.data(), nullptr, extents.data(),
                                        nullptr));
        }
        const Handle in_memory =
            adopt(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
        succeed(H5Dread(id, type.get(), in_memory.get(), in_file.get(), H5P_DEFAULT, out));
    }

    Handle file_;
    Handle last_;
    std::uint64_t last_address_ = 0;
    std::shared_ptr<const Type> last_type_;
};

}  // namespace

std::unique_ptr<Reader> make_library_reader(const std::string& path) {
    return std::make_unique<LibraryReader>(path);
}

}  // namespace sextant::hdf5
