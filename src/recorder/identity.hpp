#pragma once

// Which job, step, node and rank this is. The only environment that reaches a journal is read here,
// and in each scheduler's in_job.cpp.

#include <string>

#include "journal/codec.hpp"
#include "recorder/in_job.hpp"
#include "recorder/options.hpp"

namespace sextant::recorder {

/// The names of a recorder's processes.
inline constexpr std::string_view recorder_name = "sextant-record";
inline constexpr std::string_view adopter_name = "sextant-adopter";
inline constexpr std::string_view parent_name = "sextant-parent";
inline constexpr std::string_view sampler_name = "sextant-sample";

struct Identity {
    std::optional<JobFacts> job;
    std::string node;
    std::string launch;
    MaybeCount rank;
    MaybeCount rank_count;
    bool is_mpi_rank = false;      ///< So it starts no ranks of its own.
    bool is_first_on_node = true;  ///< So it speaks for the others.
    bool is_for_site = false;
    std::string folder;  ///< Empty if there is no home to put it in.
    std::string file_name;
};

/// Replaces our scheduler's, MPI and GPU variables by that process's, which everything below then describes.
void take_job_variables_of(pid_t pid);

/// For a recorder that is not the process's ancestor: tells others that the process has one.
Descriptor claim_recording_of(pid_t pid);
/// The same for the site's recorder, beside which the user may have their own.
Descriptor claim_for_site(pid_t pid);
/// Whether it is a recorder, or one has claimed it.
bool has_own_recorder(pid_t pid, std::string_view name);
/// Whether that holds of it, or of any ancestor.
bool is_being_recorded(pid_t pid);

/// `recorder` is the process that the launcher started.
Identity find_identity(const Options& options, pid_t recorder);

/// All of a start record but what tells how and when recording began.
journal::Fields<journal::Start> describe_start(const Identity& identity, pid_t recorder);

/// Whether Slurm started this recorder as a task, or as the batch script.
bool is_slurms_task(pid_t recorder);

/// How many ranks of this launch share the node; 1 if there is no launcher.
Count ranks_on_node();

/// The rank that an MPI launcher gave a process.
MaybeCount mpi_rank_of(pid_t pid);

}  // namespace sextant::recorder
