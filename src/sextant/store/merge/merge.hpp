#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/model/step_id.hpp"

namespace sextant::profile {

struct MergeRequest {
    std::string job_id;                ///< Empty if not known.
    std::optional<StepId> step;        ///< Take only this step from the sources.
    std::vector<std::string> sources;  ///< Node-step files, job files and journals.
    std::string output;
    bool remove_sources = false;  ///< Node-step files only; a job file or journal is never removed.
    bool compress = false;
    bool keep_legacy_layout = false;  ///< Otherwise legacy sources are upgraded.
};

/// Counts of node-steps: one node's part of one step.
struct MergeResult {
    std::size_t added = 0;
    std::size_t already_present = 0;
    std::size_t removed = 0;
    std::vector<std::string> left_out;  ///< Sources that were reported as damage.
    bool upgraded = false;
};

/// Adds the sources to the job file, which is replaced in one step or not at all. A source is removed only
/// after its copy is on disk and has been read back equal. A source that is unreadable, still being written
/// or at odds with the job file is reported as damage and left alone. Throws Error, with nothing changed, if
/// the job file cannot be written.
MergeResult merge(const MergeRequest& request, const Context& context);

}  // namespace sextant::profile
