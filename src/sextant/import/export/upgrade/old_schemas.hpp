#pragma once

#include <string>

#include "sextant/import/export/runs.hpp"

// Schemas 1 and 2 held a job's totals and its steps, but not its runs. These make runs that give those
// totals.
namespace sextant::exports {

StepsByKey read_old_steps(ExportReader& reader, const std::string& part, const Keys* keys,
                          accounting::TextPool& pool);

/// False if the table of jobs is missing.
bool rebuild_runs(ExportReader& reader, const std::string& part, const RunsWanted& wanted,
                  accounting::TextPool& pool, StoredRuns& stored);

}  // namespace sextant::exports
