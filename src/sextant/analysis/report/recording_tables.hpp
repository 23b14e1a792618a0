#pragma once

#include <array>
#include <string_view>

#include "sextant/analysis/report/job_report.hpp"
#include "sextant/analysis/stacks/choice.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::analysis {

struct TableRows {
    table::Schema schema;
    table::Batch rows;
};

/// Gives the columns, and no rows, for a job that was not recorded.
using MakeRows = TableRows(const JobReport& report, const ChosenStacks& stacks);
MakeRows command_rows, process_rows, rank_rows, function_rows, place_rows, wait_rows, file_rows;

struct RecordingTable {
    std::string_view name;
    std::string_view section;  ///< Of the page.
    std::string_view caption;
    MakeRows* make;
    std::size_t fewest_rows_shown = 1;  ///< On the page, as is the next.
    std::size_t most_rows_shown = 2000;
    std::size_t most_columns_as_text = SIZE_MAX;
};

/// Each is a choice of `job --table`, a member of its JSON, a table on its page and a table of the export,
/// where a column is never removed or renamed.
inline constexpr std::array recording_tables{
    RecordingTable{"places", "Functions", "By your own code, with what it calls", place_rows, 1, 15, 7},
    RecordingTable{"functions", "Functions", "By own time", function_rows, 1, 15, 7},
    RecordingTable{"commands", "Programs", "Recorded commands", command_rows},
    RecordingTable{"processes", "Programs", "Processes by name", process_rows},
    RecordingTable{"ranks", "Ranks", "Ranks", rank_rows, 2},
    RecordingTable{"waits", "Waits", "Long waits, the likeliest causes of a hang first", wait_rows, 1, 15},
    RecordingTable{"files", "Files", "Files that were seen to be read or written", file_rows, 1, 15},
};

/// Throws Error if the job has no such part.
ChosenStacks choose_stacks(const JobReport& report, const StackChoice& choice = {});

table::Fields<profile::RecordedProgram> program_fields(const JobReport& report);

}  // namespace sextant::analysis
