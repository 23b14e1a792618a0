#pragma once

#include <cstdint>

#include "sextant/archive/store.hpp"
#include "sextant/base/context.hpp"
#include "sextant/profile/model.hpp"

namespace sextant::archive {

table::Schema sample_schema();

/// Adds a row for each recorded sample, a few series at a time. Returns how many.
std::int64_t add_samples(Store& store, const Entry& entry, const profile::Profile& profile,
                         const Context& context);

}  // namespace sextant::archive
