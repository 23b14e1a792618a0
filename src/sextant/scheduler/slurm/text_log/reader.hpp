#pragma once

#include "sextant/import/records/format.hpp"

namespace sextant::accounting {

/// The text accounting log of Slurm 1.1 to 20.02. Its runs are added once all inputs have been read.
///
/// A job is its id and its submit time. Records may come in any order and from several files, and a job whose
/// START is missing is kept. A submit time of 0 is a placeholder: the next record supplies the time, and a
/// new START replaces the job. Of two records that conflict the first is kept, except that NODE_FAIL replaces
/// an end state and a START updates a waiting job. A job that has not ended runs up to its last record. A
/// step with no end in a job that ended is FAILED, with unknown usage. Slurm 1.0 had another layout, which is
/// not read.
extern const Format text_log_format;

}  // namespace sextant::accounting
