#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// What an HDF5 file holds, as plain values that outlive the File they came from.
namespace sextant::hdf5 {

using Bytes = std::vector<std::byte>;
using Shape = std::vector<std::uint64_t>;

/// Addresses hold only in the file that they came from, whatever has its name by now.
struct FileIdentity {
    std::uint64_t inode = 0;
    std::pair<std::int64_t, std::int64_t> modified;  ///< Seconds and nanoseconds.

    /// Neither alone will do: sshfs renumbers inodes, and a running step adds to its file.
    [[nodiscard]] bool is_other_than(const FileIdentity& other) const {
        return inode != other.inode && modified != other.modified;
    }
};

/// Names an object for any handle of its file, on either back end.
struct Object {
    std::uint64_t address = 0;  ///< Equal for all hard links to one object.
    std::string path;           ///< How it was reached, for messages.

    /// The last part of the path.
    [[nodiscard]] std::string_view name() const;
    [[nodiscard]] std::string path_of(std::string_view child) const;
    bool operator==(const Object&) const = default;
};

enum class ObjectKind { group, dataset, named_type };
enum class LinkKind { hard, soft, external, user_defined };

struct Link {
    std::string name;
    LinkKind kind = LinkKind::hard;
    std::uint64_t address = 0;  ///< Of a hard link's object.
    std::string target_path;    ///< Of a soft or external link.
    std::string target_file;    ///< Of an external link, as written.

    bool operator==(const Link&) const = default;
};

/// `integer` and `real` use all their bits in the usual way; odd encodings are `other`.
enum class TypeClass {
    integer,
    real,
    string,
    variable_string,
    compound,
    array,
    enumeration,
    sequence,
    other
};

struct Member;

struct Type {
    TypeClass kind = TypeClass::other;
    std::uint32_t size = 0;  ///< Bytes of one element; for variable-length types, of its handle in memory.
    bool is_signed = false;
    bool big_endian = false;
    bool variable = false;             ///< Holds variable-length data or references, so it has no raw form.
    std::vector<Member> members;       ///< Of a compound, in order of offset.
    Shape dimensions;                  ///< Of an array.
    std::shared_ptr<const Type> base;  ///< Of an array, enumeration or sequence.

    [[nodiscard]] const Member* member(std::string_view name) const;
    /// An integer of 1, 2, 4 or 8 bytes, or a real of 4 or 8: what load_integer and load_real take.
    [[nodiscard]] bool is_number() const;
    bool operator==(const Type& other) const;
};

struct Member {
    std::string name;
    std::uint32_t offset = 0;  ///< offset + type.size never passes the compound's size.
    Type type;

    bool operator==(const Member&) const = default;
};

/// "uint32", "float64 (big-endian)", "string[64]", "compound of 11"
std::string describe(const Type& type);
/// One value of an integer type. Unsigned values above 2^63 wrap; cast them back.
std::int64_t load_integer(const Type& type, const std::byte* element);
/// One value of any type that is_number().
double load_real(const Type& type, const std::byte* element);

struct Attribute {
    /// Empty unless the attribute is a single number or string.
    using Value = std::variant<std::monostate, std::int64_t, double, std::string>;

    std::string name;
    Value value;

    bool operator==(const Attribute&) const = default;
};

enum class Layout { compact, contiguous, chunked, virtual_view };

struct Filter {
    static constexpr std::uint16_t deflate = 1;
    static constexpr std::uint16_t shuffle = 2;
    static constexpr std::uint16_t fletcher32 = 3;

    std::uint16_t id = 0;
    std::uint32_t setting = 0;  ///< The first parameter: deflate's level, shuffle's element size.

    bool operator==(const Filter&) const = default;
};

/// "deflate(6)", "shuffle", "filter 32015"
std::string describe(const Filter& filter);

/// Where the direct reader finds a dataset's bytes. Of no use to callers.
struct Storage {
    enum class Form { library, block, chunk_tree, single_chunk, fixed_array, extensible_array };

    Form form = Form::library;
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint32_t skipped_filters = 0;
    Bytes fill;  ///< One element, or empty for zeros.
};

/// Where some values of a virtual dataset, or of one with external storage, are kept.
struct ValueSource {
    std::string file;  ///< As written; "." is the dataset's own.
    std::string path;  ///< Of the dataset in that file; empty for a file of raw values.

    auto operator<=>(const ValueSource&) const = default;
};

struct Dataset {
    static constexpr std::uint64_t unlimited = ~std::uint64_t{0};

    Object object;
    std::shared_ptr<const Type> type;  ///< Datasets of one type often share the pointer.
    Shape shape;                       ///< Empty for a scalar or a null dataspace.
    Shape max_shape;
    std::uint64_t elements = 0;  ///< 1 for a scalar, 0 for a null dataspace.
    Layout layout = Layout::contiguous;
    Shape chunk;
    std::vector<Filter> filters;
    Storage storage;
    bool lies_elsewhere = false;       ///< Virtual, or with external storage: its values are in other files.
    std::vector<ValueSource> sources;  ///< Each once, without those that a pattern names.

    /// The first dimension; a scalar is one row.
    [[nodiscard]] std::uint64_t rows() const { return shape.empty() ? elements : shape[0]; }
    [[nodiscard]] std::uint64_t row_bytes() const;
    /// How many rows to stream at a time: about `bytes`, in whole chunks, and at least one.
    [[nodiscard]] std::uint64_t rows_per_read(std::uint64_t bytes) const;
    /// Never overflows: such a dataset is refused.
    [[nodiscard]] std::uint64_t logical_bytes() const { return elements * type->size; }
};

/// Rows of one dataset to read. The range is cut to the rows there are.
struct RowRequest {
    static constexpr std::uint64_t all = ~std::uint64_t{0};

    const Dataset* dataset = nullptr;
    Bytes* rows = nullptr;  ///< Resized to what was read; reuse it to save allocation.
    std::uint64_t first = 0;
    std::uint64_t count = all;
};

}  // namespace sextant::hdf5
