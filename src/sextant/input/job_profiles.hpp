#pragma once

#include <span>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/records/options.hpp"
#include "sextant/input/profiles.hpp"
#include "sextant/model/job.hpp"

// Where jobs' profiles and recordings are, and which belongs to which job.
namespace sextant::input {

/// Whether this machine has a place in which usual_profile_places() could find any.
bool has_usual_profile_places();

/// On a cluster: merged in this folder, where `sextant record` leaves them, or as Slurm left them.
std::vector<std::string> usual_profile_places(std::span<const accounting::Run* const> runs);

/// The folder of the user's recordings, where there is one and no sacct to ask. Else nothing.
std::vector<std::string> recordings_without_site();

/// By its name, or else by its first record.
bool is_recording_file(const std::string& path);

/// Profiles are named by raw id, which a dump may lack for an array's tasks. Their recordings have both ids.
void learn_raw_ids(accounting::JobSet& set, const Inputs& inputs);

/// The exports among the inputs whose profiles must be opened. One that is read alone has in its runs what
/// they measured, unless an earlier release stored them.
std::vector<InputFile> exports_to_measure(const Inputs& inputs, const accounting::Filter& filter,
                                          unsigned threads);

struct MatchedProfile {
    profile::JobFiles files;
    const accounting::Run* run = nullptr;  ///< Its job's last. Null if no input has a record of it.
};

/// The profiles and recordings among the inputs, each with its job. Those of the set's other runs, which are
/// not among `jobs`, are left out. `exports` are those to look in.
std::vector<MatchedProfile> match_profiles(const accounting::JobSet& set,
                                           std::span<const accounting::Job> jobs, const Inputs& inputs,
                                           std::vector<InputFile> exports, const Context& context);

}  // namespace sextant::input
