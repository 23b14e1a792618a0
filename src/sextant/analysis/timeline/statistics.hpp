#pragma once

#include <span>

#include "sextant/base/time/instant.hpp"

// Totals of one column of folded samples. Unknown values are left out; NaN means that none was known.
namespace sextant::profile {

double sum_of(std::span<const double> values);
double last_of(std::span<const double> values);

/// Until when a series' last level holds: for its interval, but no more than a second.
FineInstant end_of_levels(std::span<const FineInstant> time);

struct Spread {
    double min;
    double max;
    double mean;  ///< Each sample weighs as much as the interval before it. A lone sample is its own mean.
    double integral;  ///< Value times seconds.
};

Spread spread_of(std::span<const double> values, std::span<const FineInstant> time);

}  // namespace sextant::profile
