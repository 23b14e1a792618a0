#pragma once

// Where journals lie, and how they are named. There is one for each run, step and node. All recorders of that
// step on that node append to it, each record in one piece. On NFS they take turns, and each opens the file
// only for one direct write, so that a silent server cannot keep a killed recorder from ending.
//
//   Recorded               Folder, without -o           File
//   In a Slurm job         ROOT/CLUSTER/JOB             CLUSTER.JOB.RESTARTS.STEP.NODE.journal
//   In an array's element  ROOT/CLUSTER/JOB.ARRAY_TASK  The same
//   Outside Slurm          ROOT/local/LAUNCH            local.LAUNCH.NODE.journal
//
// ROOT is default_root(), or a user's folder in a site's store (store.hpp). JOB is the raw job id, and
// CLUSTER is "slurm" where Slurm gave no name. With -o DIR the files lie in DIR itself. Outside a site's
// store, files have mode 0600, and folders that the recorder makes have 0700. Names only keep files apart: a
// reader takes every fact from the records.

#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

namespace sextant::journal {

inline constexpr std::string_view file_suffix = ".journal";

/// The folder of one cluster's recordings is named after it; this one holds those made outside Slurm.
inline constexpr std::string_view local_folder = "local";

/// Where recordings go without -o. Empty if the environment names no home.
inline std::string default_root() {
    const auto variable = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string(value != nullptr ? value : "");
    };
    if (std::string root = variable("SEXTANT_RECORDINGS"); !root.empty()) return root;
    if (const std::string state = variable("XDG_STATE_HOME"); state.starts_with('/'))
        return state + "/sextant/recordings";
    const std::string home = variable("HOME");
    return home.empty() ? home : home + "/.local/state/sextant/recordings";
}

/// Only Slurm gives each task of an array a number of its own, by which its journals go. This stands in for
/// one. It lies above the ids in use, and differs among all tasks of 2,000 jobs in a row.
constexpr std::uint32_t number_for_task(std::uint64_t array, std::uint64_t task) {
    constexpr std::uint64_t half = (std::uint64_t{1} << 31U) - 1;
    return static_cast<std::uint32_t>(half + (((array * 1'000'003) + task) % half));
}

/// Whether a folder named JOB or JOB.ARRAY_TASK belongs to `id`: a raw job id, an array's id, or ARRAY_TASK.
inline bool folder_is_of_job(std::string_view folder, std::string_view id) {
    const std::size_t dot = folder.find('.');
    if (folder.substr(0, dot) == id) return true;
    if (dot == std::string_view::npos) return false;
    const std::string_view element = folder.substr(dot + 1);
    return element == id || element.substr(0, element.find('_')) == id;
}

}  // namespace sextant::journal
