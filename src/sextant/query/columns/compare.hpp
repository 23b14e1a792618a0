#pragma once

#include "sextant/analysis/report/comparison.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::query {

const table::Fields<analysis::ComparedFigure>& compared_fields();
const table::Fields<analysis::ComparedRun>& compared_run_fields();
const table::Fields<analysis::FunctionChange>& function_change_fields();

}  // namespace sextant::query
