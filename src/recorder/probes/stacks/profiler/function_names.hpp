#pragma once

#include <string>
#include <string_view>

namespace sextant::recorder {

/// A symbol as its author wrote it: "grid::Field<double, 4>::smooth", "heat::diffuse", "step (parallel)".
std::string function_name(std::string_view symbol);

}  // namespace sextant::recorder
