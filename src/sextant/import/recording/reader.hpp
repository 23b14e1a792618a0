#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/model/profile.hpp"

namespace sextant::recording {

class Journal;

/// Reads the journals of one job, and remembers how far, so that they can be followed while they grow.
class Reader {
public:
    /// Reads what these files have gained since the last call. One that cannot be read is reported as damage.
    void read(const std::vector<std::string>& paths, const Context& context);

    /// The latest run in what has been read, which is valid until the next read(). Nothing if no recorder's
    /// first record was read.
    [[nodiscard]] std::optional<profile::Profile> latest_run(Diagnostics& diagnostics) const;

private:
    std::map<std::string, std::shared_ptr<Journal>> journals_;
};

/// Whether it is named like a journal.
bool has_journal_name(const std::string& path);

/// The raw id of the job in a journal; empty if it was recorded outside Slurm, or cannot be read.
std::string job_of_journal(const std::string& path);

/// The folders in the default place that hold this job: a raw id, or an array's task. `cluster` may be empty.
std::vector<std::string> default_folders(const std::string& id, std::string_view cluster);

}  // namespace sextant::recording
