#pragma once

#include <map>
#include <string>
#include <vector>

#include "sextant/import/recording/rows.hpp"
#include "sextant/model/profile.hpp"

// From the recorders of one run to its model.

namespace sextant::recording {

/// A rank, or else all that ran on a node in a step and was no rank.
struct TaskKey {
    StepId step;
    std::string node;
    std::int64_t launch = 0;  ///< 0 for no rank.
    std::int64_t rank = 0;

    auto operator<=>(const TaskKey&) const = default;
};

struct RecordedRun {
    std::string id;
    /// In order of their start.
    Writers all;
    /// Those that no other recorder's tree holds, and whose figures therefore add up.
    Writers counted;
    /// For each of the others, a recorder around it.
    std::map<const Writer*, const Writer*> holders;
    std::map<TaskKey, std::vector<Strand>> tasks;
};

/// Leaves out earlier runs, with a warning, and copies of one recorder. `writers` must not be empty.
/// If an earlier run has `unless_id`, that one is taken.
RecordedRun latest_run_of(Writers writers, Diagnostics& diagnostics, std::string_view unless_id);

/// Without the missing parts.
profile::Recording describe_run(const RecordedRun& run);

/// The three take `counted` recorders: of one node, in the first case.
profile::Crowding crowding_on(const Writers& writers, profile::Period period);
std::vector<profile::RecordedProgram> programs_of(const Writers& writers);
std::vector<profile::ThreadTeam> teams_of(const Writers& writers);

/// Fills in the CPU stacks, and all that was noted at a stack.
void add_stacks(const RecordedRun& run, profile::Recording& recording);

std::vector<profile::RecordedFile> files_of(const Writers& writers);

/// The CPUs that the job has on the node of these recorders: as allocated, or else by their affinity.
std::int64_t cpus_of(const Writers& writers);

/// A sentence for each loss that the journals themselves show.
std::vector<std::string> missing_parts_of(const RecordedRun& run, const profile::Recording& recording);

}  // namespace sextant::recording
