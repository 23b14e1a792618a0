#include "sextant/analysis/timeline/timeline.hpp"

#include <algorithm>
#include <cmath>

namespace sextant::analysis {

Grid Grid::over(double from, double to, double finest, std::size_t max_count) {
    const double length = std::max(to - from, finest);
    const double width = finest * std::ceil(length / (finest * static_cast<double>(max_count)));
    return {from, width, static_cast<std::size_t>(std::ceil(length / width))};
}

std::size_t Grid::index_of(double time) const {
    return static_cast<std::size_t>(std::clamp((time - start) / width, 0.0, static_cast<double>(count - 1)));
}

}  // namespace sextant::analysis
