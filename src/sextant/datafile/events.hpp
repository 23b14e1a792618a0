#pragma once

#include <optional>
#include <string>

#include "sextant/datafile/linked_files.hpp"
#include "sextant/datafile/stat.hpp"

// An event file has a group for each table and a dataset for each column. One table has a row for each event;
// the groups beside it repeat the event's ID on each of their rows.
//
// The ID is /spill/{run,subrun,evt} for NOvA, /event_table/event_id for MicroBooNE, or else the integer
// columns given to -e. To a single one, `run` and `subrun` are added if its table has them, and then `cycle`
// and `batch` if IDs still repeat.
//
// A table may also store keys, which ph5concat's add_key writes: BASE.seq and BASE.seq_cnt, where BASE is the
// last ID column. Rows are tied to events by the ID columns or, in a table without them, by the first key
// that it has. --trust-keys reverses that order. A table with neither is listed and left out.
//
// An event's size is its rows times the row size, summed over all tables but the event table. The row size
// leaves out BASE and the two keys. The minimum, median and histogram are of events above 0 bytes. Columns
// are streamed, so memory follows the number of events and the size of a chunk, not the number of rows.
namespace sextant::datafile {

/// Sets `stats.events` and adds the key findings, if the request names or the file has an event table.
/// Returns why that table could not be read, which is a finding too.
std::optional<std::string> analyse_events(LinkedFiles& files, const StatRequest& request,
                                          const Context& context, FileStats& stats);

}  // namespace sextant::datafile
