#pragma once

#include <string>

#include "sextant/datafile/model.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::render {

/// "largest rank 1.5 MiB, 2.0% above the mean"
std::string describe_balance(const datafile::Split& split);

/// The report on one HDF5 file, for a terminal. Lists of graphs stop after `top`.
std::string stat_text(const datafile::FileStats& stats, std::size_t top, const table::WriterOptions& options);

}  // namespace sextant::render
