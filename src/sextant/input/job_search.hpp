#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/records/options.hpp"
#include "sextant/input/job_profiles.hpp"
#include "sextant/model/job.hpp"

namespace sextant::input {

/// Which job is wanted, and where to look.
struct JobLocator {
    std::string id;  ///< Empty if the inputs hold just one job.
    std::vector<std::string> inputs;
    /// Searched only once the job is known, so that they may hold many.
    std::vector<std::string> shared_inputs;
    std::string name;  ///< In place of an id: the latest job of this name.
    /// An array's or heterogeneous job's number means all of it, and the controller is asked too.
    bool whole = false;

    /// Takes an argument as the id if it looks like one and is not a file, else as an input.
    void take_id_or_input(const std::string& argument);
    /// Reads "[ID] INPUT...".
    static JobLocator from(const std::vector<std::string>& arguments);
    /// Reads "[ID|NAME] [INPUT...]", for the whole job. With no argument, it is the user's latest.
    static JobLocator for_whole(const std::vector<std::string>& arguments);
};

/// At least one of `job` and `profile` is there.
struct FoundJob {
    accounting::JobSet records;
    const accounting::Job* job = nullptr;  ///< Points into `records`.
    std::optional<profile::JobFiles> profile;
    /// The tasks or parts of a whole array or heterogeneous job; `job` is then the first, and `profile`
    /// empty.
    std::vector<accounting::Job> members;
    std::vector<std::optional<profile::JobFiles>> part_profiles;
    std::vector<MatchedProfile> task_profiles;
    std::vector<InputFile> output_files;           ///< Of any jobs, in the folders that were given.
    const accounting::Scheduler* asked = nullptr;  ///< If one was, the records are of this moment.
};

/// Finds a job's record, with its steps, and its profile. With no inputs it asks the scheduler and looks in
/// the usual places. Throws Error if it finds neither.
FoundJob find_job(const JobLocator& locator, const accounting::ReadOptions& options, const Context& context);

}  // namespace sextant::input
