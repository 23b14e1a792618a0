#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sextant/model/job.hpp"

// Which of the jobs that were read is meant.
namespace sextant::input {

/// A bare number is a raw id, which is how an array's last task and a profile file are named. Without an id
/// it is the only job. Throws UsageError if that leaves several.
const accounting::Job* choose_job(const accounting::JobSet& set, const std::string& id);

/// The tasks or parts that have this number. Empty if it is, or was last, the id of something else.
std::vector<accounting::Job> whole_job_numbered(const accounting::JobSet& set, const std::string& id);
/// The number of the one array or heterogeneous job that is all the set holds; else empty.
std::string only_whole_job(const accounting::JobSet& set);

/// If this task is known only as one of a range that has not started, makes that range the task.
void narrow_range_to_task(accounting::JobSet& set, const accounting::JobId& task);

/// The last that this user submitted, else the last of anyone's. Null if the set is empty.
const accounting::Job* latest_job(const accounting::JobSet& set, std::string_view user);

}  // namespace sextant::input
