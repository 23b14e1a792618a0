#pragma once

#include "sextant/import/records/format.hpp"

namespace sextant::accounting {

/// What sacct --json prints, and slurmrestd returns for slurmdb jobs.
extern const Format sacct_json_format;

}  // namespace sextant::accounting
