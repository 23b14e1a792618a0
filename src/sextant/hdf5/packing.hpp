#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "sextant/hdf5/tree.hpp"

namespace sextant::hdf5 {

inline constexpr unsigned packing_level = 6;

/// A table as the chunks that HDF5's shuffle and deflate filters would make of it.
struct PackedTable {
    std::uint64_t chunk_rows = 0;
    std::vector<Bytes> chunks;
};
using PackedTables = std::map<const TreeTable*, PackedTable>;

/// Compresses each table that has rows. libhdf5 would do it on one thread; this may run on many.
PackedTables pack_tables(const Tree& tree);

}  // namespace sextant::hdf5
