#pragma once

#include <optional>

#include "sextant/datafile/model.hpp"

namespace sextant::datafile {

enum class ChunkWaste { tiny_chunks, oversized_chunks, chunked_small_data, useless_filters };

/// The worst thing about how a dataset is chunked, if anything is.
std::optional<ChunkWaste> judge_chunks(const hdf5::Dataset& dataset, std::uint64_t stored_bytes);

/// With its code and message, and no datasets yet.
ChunkAdvice advice_on(ChunkWaste waste);

}  // namespace sextant::datafile
