#pragma once

#include <string>
#include <string_view>

#include "sextant/render/chart.hpp"

namespace sextant::render {

/// The lanes and curves, over elapsed time, as one standalone figure. Heat maps are left out.
/// Throws Error if there are no curves.
std::string render_svg(std::string_view title, const TimeCharts& charts);

}  // namespace sextant::render
