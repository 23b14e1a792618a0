#pragma once

#include <string>

#include "sextant/datafile/model.hpp"

namespace sextant::compat {

/// Stands in for nu_stat of ph5concat.
int nu_stat_main(int argc, char** argv);

/// What `nu_stat -v` prints before its report. Needs `stats.datasets`.
std::string nu_stat_trace(const datafile::FileStats& stats);

}  // namespace sextant::compat
