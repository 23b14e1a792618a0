#include "sextant/analysis/timeline/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "sextant/model/samples.hpp"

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

FineInstant end_of_levels(std::span<const FineInstant> time) {
    return time.back() + (time.size() < 2 ? 1 : std::min(1.0, time.back() - time[time.size() - 2]));
}

Spread spread_of(std::span<const double> values, std::span<const FineInstant> time) {
    double min = std::numeric_limits<double>::infinity();
    double max = -min;
    double integral = 0;
    double covered = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
        const double value = values[row];
        if (std::isnan(value)) continue;
        const double interval = row == 0 ? 0 : time[row] - time[row - 1];
        min = std::min(min, value);
        max = std::max(max, value);
        integral += value * interval;
        covered += interval;
    }
    if (min > max) return {unknown_value, unknown_value, unknown_value, unknown_value};
    if (covered == 0) return {min, max, max, unknown_value};
    return {min, max, integral / covered, integral};
}

}  // namespace sextant::profile
