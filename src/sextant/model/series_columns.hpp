#pragma once

#include <span>
#include <vector>

#include "sextant/model/profile.hpp"
#include "sextant/table/batch.hpp"

// How tables show the labels and times of series.
namespace sextant::profile {

/// One label for each key that any of the series has, in order of first use.
std::vector<const Label*> labels_in(std::span<const SeriesRef> series);
table::Column label_column(const Label& example);
/// Unknown if the series has no such label. Borrows its text.
table::Cell label_cell(const Series& series, const LabelKey& key);

/// Whole seconds, unless a series has a finer clock.
table::Type time_type(std::span<const SeriesRef> series);
/// To the microsecond, as the digits beyond are rounding errors.
double seconds_between(FineInstant from, FineInstant to);

}  // namespace sextant::profile
