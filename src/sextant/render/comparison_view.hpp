#pragma once

#include <string>

#include "sextant/analysis/report/comparison.hpp"
#include "sextant/render/job_view.hpp"

namespace sextant::render {

/// "A: 1025 ocean-model", or for a job without an id "A: runs/np4".
std::string side_name(const analysis::ComparedRun& run);
/// "A is Job 1025: ocean-model. B is ..."
std::string comparison_title(const analysis::Comparison& comparison);
/// The curves of the first few jobs, each from its own start.
TimeCharts comparison_charts(const analysis::Comparison& comparison);

std::string comparison_screen(const analysis::Comparison& comparison, const table::WriterOptions& options);
std::string comparison_page(const analysis::Comparison& comparison, const Sources& sources, const Zone& zone);

}  // namespace sextant::render
