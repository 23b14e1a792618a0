#pragma once

#include <string>
#include <vector>

#include "sextant/analysis/advice/history.hpp"
#include "sextant/base/diagnostics.hpp"
#include "sextant/model/batch_script.hpp"

namespace sextant::query {

std::string job_name_of(const batch::Script& script, const std::string& path);

/// What to change in a script, judging by the runs of its job's name. What is left, and why, goes to
/// `diagnostics`. Throws UsageError if it cannot tell whose runs are meant.
std::vector<batch::OptionChange> advise_script(const batch::Script& script, const std::string& path,
                                               const std::vector<analysis::RecurringJob>& jobs,
                                               const analysis::HistoryQuery& query, Diagnostics& diagnostics);

}  // namespace sextant::query
