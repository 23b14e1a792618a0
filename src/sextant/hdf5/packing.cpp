#include "sextant/hdf5/packing.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <new>

namespace sextant::hdf5 {
namespace {

PackedTable pack_table(const TreeTable& table, libdeflate_compressor* compressor) {
    // A chunk must fit libhdf5's default cache of 1 MiB, or row-by-row readers inflate it for every row.
    constexpr std::uint64_t chunk_bytes = 512 << 10;
    const std::uint64_t rows = table.row_count();
    const std::uint64_t width = table.type->size;
    const std::uint64_t count = (table.rows.size() + chunk_bytes - 1) / chunk_bytes;
    PackedTable packed{.chunk_rows = (rows + count - 1) / count, .chunks = {}};

    Bytes shuffled;
    for (std::uint64_t first = 0; first < rows; first += packed.chunk_rows) {
        shuffled.assign(packed.chunk_rows * width, std::byte{0});
        for (std::uint64_t row = 0; row < std::min(packed.chunk_rows, rows - first); ++row) {
            const std::byte* source = &table.rows[(first + row) * width];
            for (std::uint64_t at = 0; at < width; ++at)
                shuffled[(at * packed.chunk_rows) + row] = source[at];
        }
        Bytes& chunk =
            packed.chunks.emplace_back(libdeflate_zlib_compress_bound(compressor, shuffled.size()));
        chunk.resize(libdeflate_zlib_compress(compressor, shuffled.data(), shuffled.size(), chunk.data(),
                                              chunk.size()));
    }
    return packed;
}

void pack_group(const Tree& tree, libdeflate_compressor* compressor, PackedTables& packed) {
    for (const TreeTable& table : tree.tables) {
        if (!table.rows.empty()) packed[&table] = pack_table(table, compressor);
    }
    for (const Tree& group : tree.groups) pack_group(group, compressor, packed);
}

}  // namespace

PackedTables pack_tables(const Tree& tree) {
    const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
        libdeflate_alloc_compressor(packing_level), libdeflate_free_compressor);
    if (!compressor) throw std::bad_alloc();
    PackedTables packed;
    pack_group(tree, compressor.get(), packed);
    return packed;
}

}  // namespace sextant::hdf5
