#pragma once

#include "sextant/datafile/model.hpp"

namespace sextant::datafile {

/// Cuts events into `ranks` consecutive ranges, so that the largest has the fewest bytes it can have.
/// No rank is left without events while there are enough.
Partition partition_events(const std::vector<std::uint64_t>& bytes, std::uint64_t ranks);

}  // namespace sextant::datafile
