#include "sextant/analysis/timeline/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sextant/import/slurm_profile/repairs.hpp"

namespace sextant::profile {

double sum_of(std::span<const double> values) {
    double sum = 0;
    bool any = false;
    for (const double value : values) {
        if (std::isnan(value)) continue;
        sum += value;
        any = true;
    }
    return any ? sum : unknown_value;
}

double last_of(std::span<const double> values) {
    const auto last =
        std::find_if(values.rbegin(), values.rend(), [](double value) { return !std::isnan(value); });
    return last == values.rend() ? unknown_value : *last;
}

Spread spread_of(std::span<const double> values, std::span<const Instant> time) {
    double min = std::numeric_limits<double>::infinity();
    double max = -min;
    double integral = 0;
    Instant covered = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
        const double value = values[row];
        if (std::isnan(value)) continue;
        const Instant interval = row == 0 ? 0 : time[row] - time[row - 1];
        min = std::min(min, value);
        max = std::max(max, value);
        integral += value * static_cast<double>(interval);
        covered += interval;
    }
    if (min > max) return {unknown_value, unknown_value, unknown_value, unknown_value};
    if (covered == 0) return {min, max, max, unknown_value};
    return {min, max, integral / static_cast<double>(covered), integral};
}

}  // namespace sextant::profile
