#pragma once

#include "sextant/import/records/format.hpp"

namespace sextant::accounting {

/// The completion log of Slurm's jobcomp/filetxt plugin.
extern const Format jobcomp_format;

}  // namespace sextant::accounting
