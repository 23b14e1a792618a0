#include "sextant/hdf5/writer.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "sextant/hdf5/library.hpp"

namespace sextant::hdf5 {

namespace {

// Callers hold their own locks, and some parallel file systems have none.
Handle unlocked_access(const std::string& name) {
    Handle access = own(H5Pcreate(H5P_FILE_ACCESS), name, "open");
    check(H5Pset_libver_bounds(access.get(), H5F_LIBVER_EARLIEST, H5F_LIBVER_LATEST), name, "open");
#if H5_VERSION_GE(1, 12, 1) || (H5_VERSION_GE(1, 10, 7) && !H5_VERSION_GE(1, 11, 0))
    check(H5Pset_file_locking(access.get(), false, true), name, "open");
#endif
    return access;
}

}  // namespace

class Writer::State {
public:
    State(const std::string& path, std::string name, Mode mode) : name_(std::move(name)) {
        access_ = unlocked_access(name_);
        shrink_metadata_cache();
        group_creation_ = creation_list(H5P_GROUP_CREATE);
        contiguous_ = creation_list(H5P_DATASET_CREATE);
        compact_ = creation_list(H5P_DATASET_CREATE);
        verify(H5Pset_layout(compact_.get(), H5D_COMPACT));
#if H5_VERSION_GE(1, 10, 5)
        verify(H5Pset_dset_no_attrs_hint(compact_.get(), true));  // Sizes the header once.
#endif
        // With few, large chunks, index nodes of the default size would be mostly empty: 2 KiB for each
        // table.
        const Handle creation = creation_list(H5P_FILE_CREATE);
        verify(H5Pset_istore_k(creation.get(), 4));
        file_ =
            hold(mode == Mode::create ? H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation.get(), access_.get())
                                      : H5Fopen(path.c_str(), H5F_ACC_RDWR, access_.get()));
    }

    template <typename Result>
    Result verify(Result result) const {
        return check(result, name_, "write");
    }
    [[nodiscard]] Handle hold(hid_t id) const { return Handle(verify(id)); }

    hid_t group(const std::string& path) {
        if (path.empty() || path == "/") return file_.get();
        if (const auto found = groups_.find(path); found != groups_.end()) return found->second.get();
        const std::size_t slash = path.rfind('/');
        const hid_t parent = group(path.substr(0, slash));
        const std::string name = path.substr(slash + 1);
        Handle handle = verify(H5Lexists(parent, name.c_str(), H5P_DEFAULT)) > 0
                            ? hold(H5Gopen2(parent, name.c_str(), H5P_DEFAULT))
                            : create_group(parent, name);
        return groups_.emplace(path, std::move(handle)).first->second.get();
    }

    void write_tree(hid_t parent, const Tree& tree, const PackedTables& packed) {
        Handle made = create_group(parent, tree.name);
        for (const Attribute& attribute : tree.attributes) write_attribute(made.get(), attribute);
        for (const TreeTable& table : tree.tables) {
            const auto found = packed.find(&table);
            Handle dataset = found == packed.end() ? write_plain(made.get(), table)
                                                   : write_packed(made.get(), table, found->second);
            for (const Attribute& attribute : table.attributes) write_attribute(dataset.get(), attribute);
            // Closing writes out what libhdf5 has buffered, so it can fail too.
            verify(H5Dclose(dataset.release()));
        }
        for (const Tree& child : tree.groups) write_tree(made.get(), child, packed);
        verify(H5Gclose(made.release()));
    }

    void write_attribute(hid_t object, const Attribute& attribute) {
        const auto write = [&](hid_t type, const void* value) {
            Handle made =
                hold(H5Acreate2(object, attribute.name.c_str(), type, space(1), H5P_DEFAULT, H5P_DEFAULT));
            verify(H5Awrite(made.get(), type, value));
            verify(H5Aclose(made.release()));
        };
        if (const auto* text = std::get_if<std::string>(&attribute.value)) {
            Type type;
            type.kind = TypeClass::string;
            type.size = static_cast<std::uint32_t>(std::max<std::size_t>(text->size(), 1));
            write(type_id(type), text->c_str());
        } else if (const auto* real = std::get_if<double>(&attribute.value)) {
            write(H5T_NATIVE_DOUBLE, real);
        } else if (const auto wide = std::get<std::int64_t>(attribute.value);
                   std::in_range<std::int32_t>(wide)) {
            const auto narrow = static_cast<std::int32_t>(wide);
            write(H5T_NATIVE_INT32, &narrow);
        } else {
            write(H5T_NATIVE_INT64, &wide);
        }
    }

    [[nodiscard]] Handle open_source(const std::string& path) const {
        return hold(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access_.get()));
    }

    void close() {
        groups_.clear();
        verify(H5Fclose(file_.release()));
    }

private:
    // Each object is touched once. Evicted soon, it is freed while still in the CPU's cache.
    void shrink_metadata_cache() const {
        H5AC_cache_config_t config{};
        config.version = H5AC__CURR_CACHE_CONFIG_VERSION;
        verify(H5Pget_mdc_config(access_.get(), &config));
        config.set_initial_size = true;
        config.initial_size = config.min_size = config.max_size = std::size_t{64} << 10;
        verify(H5Pset_mdc_config(access_.get(), &config));
    }

    [[nodiscard]] Handle creation_list(hid_t kind) const {
        Handle list = hold(H5Pcreate(kind));
        verify(H5Pset_obj_track_times(list.get(), false));
        return list;
    }

    [[nodiscard]] Handle create_group(hid_t parent, const std::string& name) const {
        return hold(H5Gcreate2(parent, name.c_str(), H5P_DEFAULT, group_creation_.get(), H5P_DEFAULT));
    }

    [[nodiscard]] Handle make_type(const Type& type) const {
        if (type.kind == TypeClass::compound) {
            Handle compound = hold(H5Tcreate(H5T_COMPOUND, type.size));
            for (const Member& member : type.members) {
                verify(H5Tinsert(compound.get(), member.name.c_str(), member.offset,
                                 make_type(member.type).get()));
            }
            return compound;
        }
        if (type.kind == TypeClass::string) {
            Handle text = hold(H5Tcopy(H5T_C_S1));
            verify(H5Tset_size(text.get(), type.size));
            return text;
        }
        const hid_t real = type.size == 4 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE;
        const hid_t integer = type.is_signed ? H5T_STD_I64LE : H5T_STD_U64LE;
        Handle number = hold(H5Tcopy(type.kind == TypeClass::real ? real : integer));
        verify(H5Tset_size(number.get(), type.size));
        verify(H5Tset_order(number.get(), type.big_endian ? H5T_ORDER_BE : H5T_ORDER_LE));
        return number;
    }

    // A dataset shares a locked type, where it would copy another. It lasts until exit.
    hid_t type_id(const Type& type) {
        for (const auto& [known, id] : types_) {
            if (known == type) return id;
        }
        Handle made = make_type(type);
        verify(H5Tlock(made.get()));
        return types_.emplace_back(type, made.release()).second;
    }

    hid_t space(hsize_t rows) {
        Handle& handle = spaces_[rows];
        if (!handle) handle = hold(H5Screate_simple(1, &rows, nullptr));
        return handle.get();
    }

    Handle write_plain(hid_t parent, const TreeTable& table) {
        constexpr std::size_t largest_compact = 4096;  // Lies in the object's header and saves a write.
        const hid_t type = type_id(*table.type);
        const bool compact = !table.rows.empty() && table.rows.size() <= largest_compact;
        Handle dataset = hold(H5Dcreate2(parent, table.name.c_str(), type, space(table.row_count()),
                                         H5P_DEFAULT, (compact ? compact_ : contiguous_).get(), H5P_DEFAULT));
        if (!table.rows.empty())
            verify(H5Dwrite(dataset.get(), type, H5S_ALL, H5S_ALL, H5P_DEFAULT, table.rows.data()));
        return dataset;
    }

    Handle write_packed(hid_t parent, const TreeTable& table, const PackedTable& packed) {
        const hsize_t rows = table.row_count();
        const hsize_t unlimited = H5S_UNLIMITED;
        const hsize_t chunk_rows = packed.chunk_rows;
        const Handle extent = hold(H5Screate_simple(1, &rows, &unlimited));
        const Handle creation = creation_list(H5P_DATASET_CREATE);
        verify(H5Pset_chunk(creation.get(), 1, &chunk_rows));
        verify(H5Pset_shuffle(creation.get()));
        verify(H5Pset_deflate(creation.get(), packing_level));
        Handle dataset = hold(H5Dcreate2(parent, table.name.c_str(), type_id(*table.type), extent.get(),
                                         H5P_DEFAULT, creation.get(), H5P_DEFAULT));
        hsize_t first = 0;
        for (const Bytes& chunk : packed.chunks) {
            verify(H5Dwrite_chunk(dataset.get(), H5P_DEFAULT, 0, &first, chunk.size(), chunk.data()));
            first += chunk_rows;
        }
        return dataset;
    }

    std::string name_;
    Handle access_;
    Handle group_creation_;
    Handle contiguous_;
    Handle compact_;
    Handle file_;
    std::map<std::string, Handle> groups_;
    std::map<hsize_t, Handle> spaces_;
    std::vector<std::pair<Type, hid_t>> types_;
};

Writer::Writer(const std::string& path, const std::string& name, Mode mode) {
    const LibraryLock lock;
    state_ = std::make_unique<State>(path, name, mode);
}

Writer::~Writer() = default;

void Writer::add(const std::string& parent, const Tree& tree, const PackedTables& packed) {
    const LibraryLock lock;
    state_->write_tree(state_->group(parent), tree, packed);
}

void Writer::copy(const std::string& parent, const std::string& name, const std::string& file,
                  const std::string& object) {
    const LibraryLock lock;
    const Handle source = state_->open_source(file);
    state_->verify(
        H5Ocopy(source.get(), object.c_str(), state_->group(parent), name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
}

void Writer::remove(const std::string& parent, const std::string& name) {
    const LibraryLock lock;
    state_->verify(H5Ldelete(state_->group(parent), name.c_str(), H5P_DEFAULT));
}

void Writer::set_attribute(const std::string& group, const Attribute& attribute) {
    const LibraryLock lock;
    const hid_t object = state_->group(group);
    const char* name = attribute.name.c_str();
    if (state_->verify(H5Aexists(object, name)) > 0) state_->verify(H5Adelete(object, name));
    state_->write_attribute(object, attribute);
}

void Writer::require_group(const std::string& path) {
    const LibraryLock lock;
    state_->group(path);
}

void Writer::set_comment(const std::string& text) {
    const LibraryLock lock;
    state_->verify(H5Oset_comment_by_name(state_->group("/"), ".", text.c_str(), H5P_DEFAULT));
}

void Writer::close() {
    const LibraryLock lock;
    state_->close();
}

std::string read_comment(const std::string& path) {
    const LibraryLock lock;
    const Handle file = own(H5Fopen(path.c_str(), H5F_ACC_RDONLY, unlocked_access(path).get()), path, "open");
    const auto fetch = [&](char* target, std::size_t size) {
        const ssize_t length = H5Oget_comment_by_name(file.get(), ".", target, size, H5P_DEFAULT);
        check(length < 0 ? -1 : 0, path, "read");
        return static_cast<std::size_t>(length);
    };
    std::string text(fetch(nullptr, 0), '\0');
    fetch(text.data(), text.size() + 1);
    return text;
}

}  // namespace sextant::hdf5
