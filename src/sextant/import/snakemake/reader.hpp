#pragma once

#include "sextant/import/records/format.hpp"

namespace sextant::accounting {

/// The file of a Snakemake rule's `benchmark:` directive, plain or extended. Each row is a job.
extern const Format snakemake_format;

}  // namespace sextant::accounting
