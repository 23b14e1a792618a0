#pragma once

#include "sextant/import/export/profile_layout.hpp"
#include "sextant/import/export/reader.hpp"

namespace sextant::exports {

/// Schemas 1 and 2 held samples but no layout. This works one out from the samples, which were all Slurm's.
/// It lacks the gaps, the caveats and the CPUs of each task.
ProfileLayout layout_of_samples(const JobSamples& samples);

}  // namespace sextant::exports
