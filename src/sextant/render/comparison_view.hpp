#pragma once

#include <string>

#include "sextant/render/job_view.hpp"

namespace sextant::render {

/// "A: 1025 ocean-model"
std::string side_name(char letter, const analysis::JobReport& report);
/// The curves of both jobs, each from its own start.
TimeCharts comparison_charts(const analysis::JobReport& a, const analysis::JobReport& b);

std::string comparison_screen(const analysis::JobReport& a, const analysis::JobReport& b,
                              const table::WriterOptions& options);
std::string comparison_page(const analysis::JobReport& a, const analysis::JobReport& b,
                            const Sources& sources, const Zone& zone);

}  // namespace sextant::render
