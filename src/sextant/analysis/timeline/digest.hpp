#pragma once

#include "sextant/analysis/job_report.hpp"

namespace sextant::analysis {

/// Reads a profile once. `run`, if there is one, tells when the job started.
analysis::ProfileDigest digest_profile(const profile::Profile& profile, const accounting::Run* run,
                                       const Context& context);

}  // namespace sextant::analysis
