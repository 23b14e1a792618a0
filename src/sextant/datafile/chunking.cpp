#include "sextant/datafile/chunking.hpp"

namespace sextant::datafile {

std::optional<ChunkWaste> judge_chunks(const hdf5::Dataset& dataset, std::uint64_t stored_bytes) {
    if (dataset.layout != hdf5::Layout::chunked || stored_bytes == 0) return std::nullopt;
    std::uint64_t chunk_bytes = dataset.type->size;
    for (const std::uint64_t extent : dataset.chunk) chunk_bytes *= extent;
    const std::uint64_t bytes = dataset.logical_bytes();

    if (chunk_bytes < 8 * 1024 && bytes / chunk_bytes >= 64) return ChunkWaste::tiny_chunks;
    if (chunk_bytes >= 64 * 1024 && chunk_bytes / 8 > bytes) return ChunkWaste::oversized_chunks;
    if (bytes < 2 * 1024 && dataset.shape == dataset.max_shape) return ChunkWaste::chunked_small_data;
    bool compresses = false;
    for (const hdf5::Filter& filter : dataset.filters) {
        compresses =
            compresses || (filter.id != hdf5::Filter::shuffle && filter.id != hdf5::Filter::fletcher32);
    }
    if (compresses && bytes >= 64 * 1024 && stored_bytes >= bytes - bytes / 50)
        return ChunkWaste::useless_filters;
    return std::nullopt;
}

ChunkAdvice advice_on(ChunkWaste waste) {
    switch (waste) {
        case ChunkWaste::tiny_chunks:
            return {.code = "tiny_chunks",
                    .message = "Chunks under 8 KiB read slowly and compress badly; aim for 64 KiB to 1 MiB."};
        case ChunkWaste::oversized_chunks:
            return {.code = "oversized_chunks",
                    .message = "One chunk is over 8 times the data, and is read whole; use smaller chunks."};
        case ChunkWaste::chunked_small_data:
            return {.code = "chunked_small_data",
                    .message =
                        "Under 2 KiB, chunking tends to cost more than it saves; store these contiguously."};
        case ChunkWaste::useless_filters:
            break;
    }
    return {.code = "useless_filters",
            .message = "Compression saves under 2%; add shuffle, raise the level or drop it."};
}

}  // namespace sextant::datafile
