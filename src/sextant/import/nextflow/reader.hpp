#pragma once

#include "sextant/import/records/format.hpp"

namespace sextant::accounting {

/// Nextflow's trace file, in raw or human units, with any separator and columns. Each task is a job.
extern const Format nextflow_format;

}  // namespace sextant::accounting
