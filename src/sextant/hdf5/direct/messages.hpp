#pragma once

#include <vector>

#include "sextant/hdf5/direct/datatype.hpp"

namespace sextant::hdf5 {

/// Everything about a dataset but its `object`.
Dataset parse_dataset(const Header& header, TypeCache& types, const Source& source);

std::vector<Attribute> parse_attributes(const Header& header, TypeCache& types, BlockCache& cache);

}  // namespace sextant::hdf5
