#pragma once

#include "sextant/model/job.hpp"

// How a run ended, where its state alone does not say.
namespace sextant::analysis {

inline constexpr int timeout_command_status = 124;

/// The scheduler stopped it at its limit, or it died of a warning signal just before.
bool timed_out(const accounting::Run& run);

/// The "timeout" command ended it, or the first recorded command that failed. `measured` may be null.
bool ran_into_timeout_command(const accounting::Run& run, const accounting::Measured* measured);

/// Neither it nor a step was cut short. A record without a state is taken to have finished.
bool ran_to_end(const accounting::Run& run);

/// Its CPU time may be that of its first node alone, as when ranks are started by ssh.
bool may_lack_other_nodes(const accounting::Run& run);
/// That, or a workflow engine's figures are those of a launcher, such as a container's client.
bool may_lack_work(const accounting::Run& run);

}  // namespace sextant::analysis
