#pragma once

#include "sextant/model/job.hpp"

// What records with one id have to do with each other. Ids are reused, and dumps overlap.
namespace sextant::accounting {

/// A state after which Slurm may queue the job again.
bool is_interruption(State state);
/// True if both records describe one run, perhaps at different moments.
bool same_run(const Run& first, const Run& second);
/// True if `next` is the same job as `previous`, queued again.
bool continues(const Run& previous, const Run& next);
/// Leaves in `kept` the later state of the two, completed with what only the other record says.
void merge_runs(Run& kept, Run& other);

}  // namespace sextant::accounting
