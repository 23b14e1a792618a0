#pragma once

#include <optional>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/model/profile.hpp"

// What the reader of one layout hands to open_profile, which sorts and joins the files.
namespace sextant::profile {

/// On a node's group that was converted from the legacy layout.
inline constexpr std::string_view upgraded_attribute = "Upgraded";

/// Slurm stores counts of tasks, CPUs and nodes as 32-bit integers.
inline bool is_plausible_count(std::int64_t count) {
    return count >= 0 && count <= INT32_MAX;
}

struct FileContent {
    bool merged = false;
    /// A node-step file gives one step, whose id and stored name open_profile fills from the file's name.
    std::vector<Step> steps;
    std::vector<Gap> gaps;
};

/// Slurm 15.08 and later. Nothing if the file is laid out otherwise.
std::optional<FileContent> read_current_layout(hdf5::File& file, const Context& context);

/// Slurm 2.6 to 14.11. Nothing if the file is laid out otherwise.
std::optional<FileContent> read_legacy_layout(hdf5::File& file, const Context& context);

/// The numeric fields of a row type of the current layout.
std::shared_ptr<const FieldList> shared_fields(SeriesKind kind,
                                               const std::shared_ptr<const hdf5::Type>& type);

}  // namespace sextant::profile
