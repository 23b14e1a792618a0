#pragma once

#include <optional>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/profile/model.hpp"

// What the reader of one layout hands to open_profile, which sorts and joins the files.
namespace sextant::profile {

struct FileContent {
    bool merged = false;
    bool legacy = false;
    /// A node-step file gives one step, whose id and stored name open_profile fills from the file's name.
    std::vector<Step> steps;
    std::vector<Gap> gaps;
};

/// Slurm 15.08 and later. Nothing if the file is laid out otherwise.
std::optional<FileContent> read_current_layout(hdf5::File& file, const Context& context);

}  // namespace sextant::profile
