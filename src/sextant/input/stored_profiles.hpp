#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/input/profiles.hpp"
#include "sextant/model/profile.hpp"

// The profiles in the exports among the inputs.
namespace sextant::input {

/// The part of group_profiles() for exports. `jobs` has those of the files.
void add_stored_profiles(const Inputs& inputs, const std::string& job_id, const accounting::Job* record,
                         std::vector<profile::JobFiles>& jobs, Diagnostics& diagnostics);

}  // namespace sextant::input

namespace sextant::profile {

/// What exports hold of a job and its files, as if all had been files. Those that cannot be read are damage.
Profile open_with_stored(const JobFiles& files, const Context& context);

}  // namespace sextant::profile
