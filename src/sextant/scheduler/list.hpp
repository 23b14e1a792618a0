#pragma once

// Each is a folder here. Its scheduler.cpp defines NAME::scheduler, and its in_job.cpp, which is part of the
// recorder, NAME::in_job. Slurm comes first, as its wrappers set the others' variables too.
// clang-format off
#define SEXTANT_SCHEDULERS(SCHEDULER) \
    SCHEDULER(slurm) \
    SCHEDULER(pbs) \
    SCHEDULER(lsf) \
    SCHEDULER(gridengine)
// clang-format on
