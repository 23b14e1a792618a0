#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "sextant/import/records/run_builder.hpp"

// What running steps have used so far.
namespace sextant::accounting {

inline constexpr std::string_view sstat_fields =
    "JobID,NTasks,AveCPU,AveRSS,MaxRSS,MaxRSSNode,MaxRSSTask,TRESUsageInTot,TRESUsageOutTot";

struct StepSample {
    JobId job;  ///< sstat gives the raw id.
    /// Its total of memory is that of the last sample, or the largest task's peak if that is more.
    StepReading step;
};

/// From "sstat --parsable2", with a header. Steps that have no sample yet are left out.
std::vector<StepSample> read_sstat(std::string_view text, TextPool& pool);

/// Puts the samples of this run into its steps, and renews its totals.
void add_step_samples(Run& run, std::span<const StepSample> samples);

}  // namespace sextant::accounting
