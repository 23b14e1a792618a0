#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/time/instant.hpp"
#include "sextant/hdf5/file.hpp"
#include "sextant/model/fields.hpp"
#include "sextant/model/step_id.hpp"

// What a profile holds: job > step > node > series. Samples stay on disk until scan() reads them.
namespace sextant::profile {

/// A series is read whole. This is five months of task samples, one a second.
inline constexpr std::uint64_t largest_series_bytes = std::uint64_t{1} << 30;

/// A series' rows as recorded: one 8-byte cell per field, in this machine's byte order.
struct RawTable {
    std::size_t width = 0;
    hdf5::Bytes cells;

    [[nodiscard]] std::size_t rows() const { return width == 0 ? 0 : cells.size() / (8 * width); }
    [[nodiscard]] std::uint64_t integer(std::size_t row, std::size_t field) const {
        std::uint64_t value = 0;
        std::memcpy(&value, cells.data() + 8 * (row * width + field), 8);
        return value;
    }
    [[nodiscard]] double real(std::size_t row, std::size_t field) const {
        return std::bit_cast<double>(integer(row, field));
    }
    template <typename Number>
    void set(std::size_t row, std::size_t field, Number value) {
        static_assert(sizeof value == 8);
        std::memcpy(cells.data() + 8 * (row * width + field), &value, 8);
    }
};

struct Series {
    SeriesKind kind = SeriesKind::other;
    std::string name;  ///< As stored. 15.08 kept Lustre data under "Network", so trust `kind`.
    std::optional<std::int64_t> rank;
    /// Always holds ElapsedTime and EpochTime. Series with equal fields usually share the pointer.
    std::shared_ptr<const FieldList> fields;
    std::uint64_t rows = 0;
    bool from_legacy = false;  ///< Its Lustre fields are then known to be amounts.

    hdf5::Dataset dataset;
    /// Set instead of `dataset` by a layout that does not store a series as one table.
    std::function<void(hdf5::File&, RawTable&)> load;

    /// The kind's name; for an unknown kind, the stored one.
    [[nodiscard]] std::string_view label() const { return kind == SeriesKind::other ? name : name_of(kind); }
};

struct Node {
    std::string name;
    std::size_t source = 0;  ///< Index into Profile::sources.
    std::optional<std::int64_t> index;
    std::optional<std::int64_t> tasks;
    std::optional<std::int64_t> cpus_per_task;  ///< Can be less than the CPUs allocated.
    std::vector<Series> series;                 ///< Tasks by rank, then the node-wide series.
    bool from_earlier_run = false;              ///< Left over from before the job was requeued.
};

struct Step {
    StepId id;
    std::string stored_name;  ///< Its group in a merged file, such as "-4".
    std::vector<Node> nodes;  ///< In natural order.
    std::optional<Instant> start;
    bool from_earlier_run = false;  ///< All its nodes are.

    /// The nodes that only an earlier run used, in a step that the last run has too.
    [[nodiscard]] bool outlived(const Node& node) const { return node.from_earlier_run && !from_earlier_run; }
};

struct Source {
    std::string path;
    bool merged = false;
    hdf5::FileIdentity identity;
};

/// Data that should be there and is not.
struct Gap {
    std::optional<StepId> step;
    std::string node;  ///< Empty if not known.
    std::string reason;
};

struct Profile {
    std::string job_id;  ///< Empty if no file name gives it.
    std::vector<Source> sources;
    std::vector<Step> steps;  ///< In order of id.
    std::vector<Gap> gaps;
};

/// One series and where it belongs. Valid while its Profile is.
struct SeriesRef {
    const Step* step = nullptr;
    const Node* node = nullptr;
    const Series* series = nullptr;
};

}  // namespace sextant::profile
