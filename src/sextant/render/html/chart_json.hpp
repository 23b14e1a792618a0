#pragma once

#include <string>
#include <string_view>

#include "sextant/render/chart.hpp"

namespace sextant::render {

/// The data that web/charts.js draws, as JSON that is safe inside a script element.
std::string chart_json(const TimeCharts& charts);

/// Four digits are more than a screen shows, and keep the page small.
double rounded_for_screen(double value);
/// JSON that cannot end the script element that holds it.
std::string for_script(std::string_view json);

}  // namespace sextant::render
