#pragma once

#include <string>

#include "sextant/datafile/model.hpp"

namespace sextant::compat {

/// Stands in for nu_stat of ph5concat, commit 05b1e49. Its definitions are kept: the median of an even count
/// is the upper middle value, hits are the rows of the label arrays, and groups are those in the root. The
/// output is the same, byte for byte, except for what docs/moving.md lists, and these:
/// - A maximum that is a multiple of the bin width gets one more bin. A minimum above 2 GiB is not capped.
/// - A column such as y_center, or a scalar y, gives no graph figures. Graphs stored as compounds do.
/// - A dataset in the root is in no group. A second hard link adds no object, and a named type is no dataset.
///   A null dataspace has no elements. Ranks above 2 and long names are counted in full.
/// - Variable-length strings still count 8 bytes each, and a last line gives "variable-length text size".
/// - With no groups, or no event above 0 bytes, figures are "undefined" and the CSV is empty.
/// - -e needs no .seq_cnt, takes a one-dimensional column as 1 wide, and counts a column named like
///   event_id_weight. The keys of NOvA and MicroBooNE files are checked even without it.
/// - -v prints a one-dimensional shape once, and a finite maximum shape as such.
/// - Errors go to standard error with status 1, and no CSV is written: a file that is missing, truncated or
///   not HDF5; -e without a group; a bin width that is no positive integer, or gives over 10 million bins; a
///   CSV that cannot be created.
/// - Control characters in names are printed as escapes.
int nu_stat_main(int argc, char** argv);

/// What `nu_stat -v` prints before its report. Needs `stats.datasets`.
std::string nu_stat_trace(const datafile::FileStats& stats);

}  // namespace sextant::compat
