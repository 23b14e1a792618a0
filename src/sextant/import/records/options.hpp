#pragma once

#include <string>
#include <vector>

#include "sextant/import/records/filter.hpp"

namespace sextant::accounting {

struct ReadOptions {
    std::vector<std::string> columns;  ///< Of sacct text without a header.
    std::string delimiter;             ///< Of sacct text; found from the content if empty.
    std::string log_version;           ///< The Slurm release that wrote a text accounting log.
    bool keep_steps = false;           ///< Otherwise steps are only folded into their run.
    bool keep_submission = false;      ///< See Submission.
    bool all_users = false;            ///< Asks a live sacct for everyone's jobs.
    Filter filter;
};

}  // namespace sextant::accounting
