#pragma once

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "sextant/hdf5/file.hpp"

// What the two back ends have in common. Internal to this folder.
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
