#pragma once

#include "recorder/job_group.hpp"
#include "recorder/witness.hpp"

namespace sextant::recorder {

/// A launcher cleans up after a command by signalling the group that it made, which may be long after the
/// command has ended. So while the command's own group has members, this process stays in the launcher's and
/// passes on each signal, even SIGKILL. The witness answers once it is ready to.
void stand_in_for_leftovers(const JobGroup& group, Witness& witness);

}  // namespace sextant::recorder
