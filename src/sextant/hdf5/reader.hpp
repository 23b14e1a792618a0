#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "sextant/hdf5/file.hpp"

// What the two back ends have in common. Internal to this folder.
//
// Slurm writes tables in chunks of 10 rows, and graph files hold hundreds of thousands of tiny datasets.
// libhdf5's cost for each chunk and object is then nearly the whole run time. So direct/ reads the common
// structures itself, and libhdf5 is asked for the others, object by object. The tests require the same
// answers from both.
//
//                   Read directly                        Through libhdf5
//   File            Superblocks 0 to 3, user blocks      Addresses under 64 bits, special drivers, metadata
//                                                        cache images
//   Object headers  Versions 1 and 2                     Shared messages
//   Groups          Symbol tables, link messages, dense  Compressed groups; dense links over 4 KiB
//                   groups; hard, soft, external links
//   Attributes      In the header                        Dense storage
//   Types           Numbers, strings, compounds,         References, complex numbers, variable-length
//                   arrays, enumerations, named types    members
//   Layout          Compact, contiguous, chunked         Virtual, external, or older than HDF5 1.6.3
//   Chunk index     Version 1 B-tree, single chunk,      Implicit; version 2 B-tree; growth along a later
//                   fixed and extensible array           axis in the 1.10 format
//   Filters         Shuffle, deflate                     All others
//
// What goes through libhdf5 needs a version as new as the file: 1.14 refuses some objects that HDF5 2.0
// writes in its latest format.
//
// The direct reader checks every bound, every checksum and the order of each chunk index that it reads values
// through. What it finds damaged is refused, never passed to libhdf5. It uses pread and maps nothing, so a
// file that shrinks gives an error and not a crash.
namespace sextant::hdf5 {

/// The file breaks the format's rules. File adds the names of the file and the object.
struct Damage : std::runtime_error {
    explicit Damage(const std::string& cause, Fault kind = Fault::damaged)
        : runtime_error(cause), fault(kind) {}

    Fault fault;
    const Object* object = nullptr;  ///< Set by a call that works on several objects.
};

/// A valid structure that only libhdf5 reads. The text names it: "dense attributes".
struct Unsupported : std::runtime_error {
    using runtime_error::runtime_error;
};

inline constexpr unsigned max_type_depth = 32;

/// Lists come in any order. Requests are within their datasets, with buffers of the right size.
class Reader {
public:
    virtual ~Reader() = default;

    virtual ObjectKind kind(const Object& object) = 0;
    virtual std::vector<Link> links(const Object& group) = 0;
    virtual std::vector<Attribute> attributes(const Object& object) = 0;
    virtual Dataset dataset(const Object& object) = 0;
    virtual std::uint64_t stored_bytes(const Dataset& dataset) = 0;
    virtual std::uint64_t text_bytes(const Dataset& dataset, std::uint64_t first, std::uint64_t count) = 0;
    virtual void read(std::span<const RowRequest> requests) = 0;
};

class Source;

std::unique_ptr<Reader> make_direct_reader(const Source& source);
std::unique_ptr<Reader> make_library_reader(const std::string& path);

/// `unit` times every dimension. Throws Damage if the dimensions that are not 0 multiply past 2^63.
std::uint64_t checked_volume(std::span<const std::uint64_t> shape, std::uint64_t unit);

/// Whether a floating-point type of `size` bytes has the mantissa that IEEE 754 gives it.
bool is_ieee_mantissa(std::size_t size, std::size_t bits);

/// Puts a compound's members in order of offset.
void sort_members(Type& compound);

/// The value of an attribute with one element, of any type that is not `variable`.
Attribute::Value attribute_value(const Type& type, const std::byte* element);

}  // namespace sextant::hdf5
