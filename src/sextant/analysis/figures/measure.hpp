#pragma once

#include <optional>
#include <span>

#include "sextant/analysis/figures/unrecorded.hpp"
#include "sextant/model/measured.hpp"

// Boils a profile down to what it offers towards the figures of its run.
namespace sextant::analysis {

/// Read the run with ReadOptions::keep_steps. The digest gains what the record shows that it lacks: its
/// recording's missing parts, and the marks on its partial totals.
accounting::Measured measure_run(const accounting::Run& run, ProfileDigest& digest,
                                 std::span<const StepReport> steps);

/// The same for one step, after measure_run().
accounting::Measured measure_step(const SampledRun& job, const StepReport& step);

/// Of the time that the job's threads were ready to run, how much they waited for a CPU.
std::optional<double> queued_share(std::span<const profile::RecordedNode> nodes);

struct KernelTime {
    double cpu_s = 0, system_s = 0;
    std::optional<double> blocked_s;
};
KernelTime kernel_time(std::span<const profile::RecordedNode> nodes);

/// The file that the job read at a steady pace for most of its time, and was still reading at the end. Of
/// several, that with the most time left. Null if there is none.
const profile::RecordedFile* main_input(const profile::Recording& recording);

/// It ended badly, and not just because the next command of its pipeline had read enough.
bool has_failed(const profile::RecordedCommand& command);

}  // namespace sextant::analysis
