#pragma once

#include <memory>
#include <string>
#include <vector>

#include "sextant/base/diagnostics.hpp"

namespace sextant::exports {
class ExportReader;
}

namespace sextant::input {

struct InputFile {
    std::string path;    ///< "-" is standard input.
    bool named = false;  ///< Else it was found in a folder, where a fault in it does not end the work.
    std::shared_ptr<exports::ExportReader> export_reader;  ///< Set for an export, with records and profiles.
};

/// What a command was given, with each folder listed once: on Lustre that can take longer than the reading.
struct Inputs {
    Inputs() = default;
    explicit Inputs(const std::vector<std::string>& paths) { add(paths); }

    /// Files, folders and "-". Throws Error for one that is missing, or a folder that cannot be listed.
    void add(const std::vector<std::string>& paths);
    /// Reports the folders that could not be searched, once. Whoever has found the one job they want may take
    /// those for other users', as in a cluster's profile folder; otherwise they are damage.
    void report_skipped(Diagnostics& diagnostics, bool found_the_job = false);

    std::vector<std::string> given;
    /// Named HDF5 files, and files in folders that have the names of profiles.
    std::vector<InputFile> profiles;
    std::vector<InputFile> others;
    std::vector<std::string> skipped;
    /// Exports that lie in a folder that was given. Only one that is named is read.
    std::vector<std::string> inner_exports;
};

}  // namespace sextant::input
