#pragma once

#include "sextant/analysis/report/comparison.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::query {

const table::Fields<analysis::ComparedFigure>& compared_fields();

}  // namespace sextant::query
