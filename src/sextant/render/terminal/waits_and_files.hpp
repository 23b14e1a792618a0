#pragma once

#include <string>

#include "sextant/analysis/report/job_report.hpp"
#include "sextant/base/io/terminal.hpp"

namespace sextant::render {

/// "Where it waited" and "Busiest files", each after a blank line, if it has something that matters.
std::string waits_and_files_block(const analysis::JobReport& report, const Terminal& terminal,
                                  std::size_t width);

}  // namespace sextant::render
