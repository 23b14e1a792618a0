#pragma once

#include <map>
#include <memory>
#include <string>

#include "sextant/hdf5/direct/header.hpp"

namespace sextant::hdf5 {

/// A variable-length value is stored as its length and its place in a global heap.
inline constexpr std::uint32_t heap_reference_size = 16;

inline std::uint32_t size_in_file(const Type& type) {
    return type.variable ? heap_reference_size : type.size;
}

/// Parses datatype messages, each distinct one once: thousands of tables share a few types.
class TypeCache {
public:
    explicit TypeCache(BlockCache& blocks) : blocks_(blocks) {}

    /// If `shared`, the message points to a named type.
    std::shared_ptr<const Type> get(View message, bool shared);

private:
    View named_type_message(View pointer);

    BlockCache& blocks_;
    Header named_type_;
    std::map<std::string, std::shared_ptr<const Type>, std::less<>> known_;
};

}  // namespace sextant::hdf5
