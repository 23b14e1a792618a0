#pragma once

#include <vector>

#include "sextant/import/records/identity.hpp"
#include "sextant/model/job.hpp"

namespace sextant::accounting {

/// Of the records of one id, leaves one for each run, in order of cluster and time. It has the run's latest
/// state, completed with what only the others say.
void merge_records(std::vector<Run*>& records, const ClockShifts& shifts);

}  // namespace sextant::accounting
