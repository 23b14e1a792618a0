#pragma once

#include <functional>

#include "sextant/hdf5/direct/source.hpp"

namespace sextant::hdf5 {

struct ListedChunk {
    std::uint64_t number = 0;  ///< Chunks are numbered band by band.
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::uint32_t skipped_filters = 0;
};

/// Visits the written chunks numbered from `first` up to `end`, in a fixed or extensible array.
/// HDF5 1.10 added these for datasets that grow along one axis at most.
void visit_chunk_array(BlockCache& cache, const Storage& storage, std::uint64_t unfiltered_size,
                       std::uint64_t first, std::uint64_t end,
                       const std::function<void(const ListedChunk&)>& visit);

}  // namespace sextant::hdf5
