#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace sextant::analysis {

/// The value at this share of the sorted values, rounding down, so that it is always one of them. 0 if there
/// are none.
inline double lower_quantile(std::vector<double> values, double share) {
    if (values.empty()) return 0;
    const auto place =
        values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
    std::nth_element(values.begin(), place, values.end());
    return *place;
}

inline double known_or_zero(double value) {
    return std::isnan(value) ? 0 : value;
}

}  // namespace sextant::analysis
