#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/store/merge/merge.hpp"

namespace sextant::query {

struct MergeRequest {
    std::vector<std::string> arguments;  ///< "[ID[.STEP]] [INPUT...]"
    std::string folder;                  ///< Slurm's profile folder, if there is neither this nor an input.
    std::string user;                    ///< Look only in this user's folder.
    std::string output;                  ///< job_ID.h5 if empty.
    bool remove_sources = false;
    bool compress = false;
};

struct MergeResult : profile::MergeResult {
    std::string output;
};

MergeResult merge(const MergeRequest& request, const Context& context);

}  // namespace sextant::query
