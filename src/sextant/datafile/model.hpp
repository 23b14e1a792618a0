#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sextant/datafile/distribution.hpp"
#include "sextant/hdf5/objects.hpp"

// What `stat` learns of one HDF5 file. An object counts once, however many links lead to it.
namespace sextant::datafile {

/// Something wrong with the file.
struct Finding {
    /// What `count` counts, and what that does to the figures:
    /// - orphan_rows: rows whose ID the event table lacks. They belong to no event.
    /// - duplicate_ids: events with the ID of an earlier one. The last copy gets the rows.
    /// - unsorted_rows: rows whose event precedes that of the row before. Offsets from .seq_cnt are then
    ///   false.
    /// - wrong_keys: rows of .seq or .seq_cnt that are stale, out of range, missing or extra. No effect.
    /// - unequal_columns: columns whose length is not the table's. They count for every row.
    /// - missing_link: a soft or external link that leads nowhere.
    /// - missing_source: absent files or datasets that hold a virtual or external dataset's values. Names
    ///   with %b are not checked.
    /// - unreadable: a damaged object or table, or values that need an absent filter. It is left out; of
    ///   strings, only the text is.
    std::string code;
    std::string table;  ///< Of a key finding: "spill".
    std::string path;   ///< The object at fault: "/spill/evt.seq".
    std::uint64_t count = 1;
    std::optional<std::uint64_t> first_row;
    std::string message;  ///< Reads "FILE: PLACE: CAUSE".
};

/// A way of chunking that wastes space or time, in a file that is sound.
struct ChunkAdvice {
    std::string code;  ///< tiny_chunks, oversized_chunks, chunked_small_data or useless_filters.
    std::uint64_t datasets = 0;
    std::string example;  ///< The path of the largest such dataset.
    std::string message;
};

struct Sizes {
    std::uint64_t datasets = 0;
    std::uint64_t logical_bytes = 0;  ///< Elements times element size.
    std::uint64_t stored_bytes = 0;   ///< What the values take in the file.

    Sizes& operator+=(const Sizes& other);
    /// Logical over stored bytes; unknown if nothing is stored.
    [[nodiscard]] std::optional<double> compression() const;
};

struct GroupInfo {
    std::string name;
    std::size_t parent = 0;  ///< Index into FileStats::groups.
    Sizes sizes;             ///< Of everything beneath it.
};

struct DatasetInfo {
    std::string path;
    std::size_t group = 0;  ///< Index into FileStats::groups.
    std::string type;
    hdf5::Shape shape;
    hdf5::Shape max_shape;
    std::uint64_t elements = 0;
    hdf5::Layout layout = hdf5::Layout::contiguous;
    hdf5::Shape chunk;
    std::vector<hdf5::Filter> filters;
    Sizes sizes;
};

struct NamedSizes {
    std::string path;
    Sizes sizes;
};

struct LinkCounts {
    std::uint64_t soft = 0;
    std::uint64_t external = 0;
    std::uint64_t repeated = 0;  ///< Further links to an object that was already counted.
    std::uint64_t missing = 0;
};

/// A group of columns whose rows belong to events.
struct EventTable {
    enum class Source { none, ids, seq, seq_cnt };

    std::string name;
    Source source =
        Source::none;  ///< What tied its rows to events; without one it is left out of the figures.
    std::uint64_t rows = 0;
    std::uint64_t row_bytes = 0;
    std::uint64_t events_with_rows = 0;
    std::vector<bool> has_event;  ///< By event index; empty if it has no rows for any.

    [[nodiscard]] bool lacks(std::size_t event) const { return has_event.empty() || !has_event[event]; }
};

/// Consecutive events for one rank.
struct RankRange {
    std::uint64_t rank = 0;
    std::uint64_t first_event = 0;
    std::uint64_t events = 0;
    std::uint64_t bytes = 0;
};

struct Split {
    std::vector<RankRange> ranks;
    std::uint64_t max_bytes = 0;
    std::optional<double> imbalance;  ///< The largest rank's bytes over the mean.
};

struct Partition {
    Split best;
    Split even;  ///< Equal numbers of events.
};

struct Events {
    std::string id_dataset;  ///< "/spill/evt"
    std::size_t id_width = 1;
    std::vector<std::int64_t> ids;     ///< `id_width` numbers for each event.
    std::vector<std::uint64_t> bytes;  ///< For each event, over all tables but the event table.
    Distribution non_empty_bytes;
    std::vector<std::size_t> largest;  ///< Event indexes.
    std::vector<EventTable> tables;
    bool keys_checked = true;
    std::optional<Partition> partition;

    [[nodiscard]] std::size_t count() const { return bytes.size(); }
    /// "11981/6/136495"
    [[nodiscard]] std::string id_text(std::size_t event) const;
};

struct Graph {
    std::string name;  ///< Its path, without the first slash.
    std::uint64_t bytes = 0;
    std::uint64_t edges = 0;
    std::uint64_t hits = 0;                   ///< Nodes that have features.
    std::optional<std::uint64_t> label_rows;  ///< Rows of its label arrays, if it has any.
    std::string empty_edge_arrays;            ///< Their names, between commas.
};

struct Graphs {
    std::vector<Graph> all;
    bool root_groups = false;  ///< Graphs are groups in the root, not compounds.
    Distribution bytes;
    Distribution edges;
    Distribution hits;
    // Indexes into `all`.
    std::vector<std::size_t> largest;
    std::vector<std::size_t> outliers;  ///< By bytes, largest first.
    std::vector<std::size_t> with_empty_edges;
};

struct FileStats {
    std::string path;
    std::uint64_t file_bytes = 0;
    std::vector<std::string> linked_files;
    std::uint64_t linked_file_bytes = 0;

    std::vector<GroupInfo> groups;  ///< The root is first, and a parent precedes its children.
    Distribution group_bytes;       ///< Logical bytes of each group in the root.
    LinkCounts links;
    std::uint64_t named_types = 0;
    std::uint64_t strings = 0;     ///< Variable-length ones, which count 8 logical bytes each.
    std::uint64_t text_bytes = 0;  ///< What those strings hold.

    std::vector<NamedSizes> largest_groups;  ///< Of those in the root, by logical bytes.
    std::vector<NamedSizes> largest_datasets;
    std::vector<DatasetInfo> datasets;  ///< Only on request; by path.

    std::optional<Events> events;
    std::optional<Graphs> graphs;
    std::vector<Finding> findings;
    std::vector<ChunkAdvice> advice;

    [[nodiscard]] const Sizes& total() const { return groups.front().sizes; }
    [[nodiscard]] std::string group_path(std::size_t group) const;
};

}  // namespace sextant::datafile
