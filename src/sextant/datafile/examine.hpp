#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sextant/datafile/chunking.hpp"
#include "sextant/hdf5/file.hpp"

namespace sextant::datafile {

/// What one object holds, learnt without regard to any other, so that threads can share the work.
struct Examined {
    hdf5::ObjectKind kind = hdf5::ObjectKind::group;
    std::string failure;  ///< Why it could not be read; then nothing else is set.
    std::unique_ptr<Graph> graph;

    // Of a dataset.
    Sizes sizes;
    std::uint64_t strings = 0;
    std::uint64_t text_bytes = 0;
    std::string text_failure;  ///< Measuring text needs the filters, which the other sizes do not.
    std::optional<ChunkWaste> waste;
    std::unique_ptr<DatasetInfo> listing;
    std::vector<hdf5::ValueSource> sources;

    // Of a group.
    std::vector<hdf5::Link> links;
    /// One for each link, or none if the group is large. A member of kind `group` is still to be examined.
    std::vector<Examined> members;
};

/// A small group is examined together with its datasets, which lie near it in the file.
Examined examine(hdf5::File& file, const hdf5::Object& object, bool list_datasets);

}  // namespace sextant::datafile
