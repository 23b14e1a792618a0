#pragma once

#include <string>

#include "sextant/render/chart.hpp"

namespace sextant::render {

/// The data that web/charts.js draws, as JSON that is safe inside a script element.
std::string chart_json(const TimeCharts& charts);

}  // namespace sextant::render
