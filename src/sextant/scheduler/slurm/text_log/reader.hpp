#pragma once

#include "sextant/import/records/format.hpp"

namespace sextant::accounting {

/// The text accounting log of Slurm 1.1 to 20.02. Its runs are added once all inputs have been read.
extern const Format text_log_format;

}  // namespace sextant::accounting
