#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/slurm_profile/profile_file.hpp"

// What the reader of one layout hands to open_profile, which sorts and joins the files.
namespace sextant::profile {

/// On a node's group that was converted from the legacy layout.
inline constexpr std::string_view upgraded_attribute = "Upgraded";

/// Slurm stores counts of tasks, CPUs and nodes as 32-bit integers.
inline bool is_plausible_count(std::int64_t count) {
    return count >= 0 && count <= INT32_MAX;
}

struct StoredNode {
    Node node;
    std::vector<StoredTable> tables;  ///< One for each series.
};

struct FileContent {
    std::shared_ptr<ProfileFile> file;
    /// A node-step file gives one step, whose id and stored name open_profile fills from the file's name.
    std::vector<Step> steps;
    std::vector<Gap> gaps;

    void add(Step& step, StoredNode stored) const {
        file->add(stored.node, std::move(stored.tables));
        stored.node.source = file;
        step.nodes.push_back(std::move(stored.node));
    }
};

/// Slurm 15.08 and later. Nothing if the file is laid out otherwise.
std::optional<FileContent> read_current_layout(hdf5::File& file, const Context& context);

/// Slurm 2.6 to 14.11. Nothing if the file is laid out otherwise.
std::optional<FileContent> read_legacy_layout(hdf5::File& file, const Context& context);

}  // namespace sextant::profile
