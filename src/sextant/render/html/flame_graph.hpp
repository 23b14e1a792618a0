#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sextant/model/stacks.hpp"

namespace sextant::render {

/// What web/flame.js draws, in a size that does not grow with the job. Times become seconds since `origin`.
/// Of many ranks, only the first few and those in `wanted_ranks` can be chosen. Empty if there are no
/// samples.
std::string flame_json(const profile::Stacks& stacks, FineInstant origin,
                       const std::vector<std::int64_t>& wanted_ranks);

}  // namespace sextant::render
