#pragma once

#include <cstdint>

#include "sextant/base/context.hpp"
#include "sextant/model/profile.hpp"
#include "sextant/store/export/store.hpp"

namespace sextant::store {

table::Schema sample_schema();

/// Adds a row for each recorded sample, a few series at a time. Returns how many.
std::int64_t add_samples(Store& store, const Entry& entry, const profile::Profile& profile,
                         const Context& context);

}  // namespace sextant::store
