#pragma once

#include "sextant/model/profile.hpp"

namespace sextant::profile {

/// Adds a recording to Slurm's profile of the same job. A step's tasks come from the recording if it saw all
/// that Slurm did, and otherwise from Slurm, so that nothing counts twice.
void join_recording(Profile& profile, Profile recorded);

}  // namespace sextant::profile
