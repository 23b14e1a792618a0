#pragma once

#include "sextant/query/listing.hpp"

// The columns of `sextant jobs` when none are named.
namespace sextant::query {

/// The same whatever the input holds, for programs to rely on.
table::Fields<analysis::JobRow> jobs_data_fields(const ListingOptions& listing);

/// What fits a terminal: a column that no job has a use for is left out.
table::Fields<analysis::JobRow> jobs_screen_fields(const accounting::JobSet& set,
                                                   const ListingOptions& listing);

}  // namespace sextant::query
