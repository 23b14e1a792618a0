#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sextant/options.hpp"

namespace sextant::api {

/// A fault in a data file's keys or links.
struct FileFinding {
    std::string code;  ///< "orphan_rows", "wrong_keys", "missing_link" and so on.
    std::string table;
    std::uint64_t count = 0;
    std::optional<std::uint64_t> first_row;
    std::string message;
};

struct GraphSize {
    std::string name;
    std::uint64_t bytes = 0;
    std::uint64_t hits = 0;
    std::uint64_t edges = 0;
};

/// The figures of `sextant stat`.
struct FileStat {
    std::uint64_t groups = 0;  ///< All but the root.
    std::uint64_t datasets = 0;
    std::uint64_t logical_bytes = 0;
    std::uint64_t stored_bytes = 0;
    std::vector<std::uint64_t> event_bytes;  ///< For each row of the event table, if it is an event file.
    std::vector<GraphSize> graphs;           ///< If it is a graph file.
    std::vector<FileFinding> findings;       ///< Returned here, and not as messages.
};

/// Sizes up any HDF5 file. `event_id` names the ID column of an event layout that is not found by itself.
SEXTANT_API FileStat stat_file(const std::string& path, const Options& options = {},
                               const std::string& event_id = {});

}  // namespace sextant::api
