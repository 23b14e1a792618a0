#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "sextant/base/time/instant.hpp"
#include "sextant/model/fields.hpp"
#include "sextant/model/recording.hpp"
#include "sextant/model/step_id.hpp"

// What a profile holds: job > step > node > series. Samples stay in their Source until scan() reads them.
namespace sextant::profile {

class Source;

/// What tells a series from the others of its kind on a node. An importer may bring keys of its own.
struct LabelKey {
    std::string_view name;  ///< Its column in extracts.
    std::string_view meaning;

    bool operator==(const LabelKey& other) const { return name == other.name; }
};

inline constexpr LabelKey rank_label{"rank", "Task number within the step"};
inline constexpr LabelKey launch_label{"launch", "Which srun or mpirun, where a step held several"};
inline constexpr LabelKey command_label{"command", "The program's name"};
inline constexpr LabelKey gpu_label{"gpu", "The device's UUID"};

struct Label {
    LabelKey key;
    std::variant<std::int64_t, std::string> value;  ///< One key always has the same type.

    bool operator==(const Label&) const = default;
    bool operator<(const Label& other) const {
        return key != other.key ? key.name < other.key.name : value < other.value;
    }
};

struct Series {
    SeriesKind kind = SeriesKind::other;
    std::string name;  ///< As stored. 15.08 kept Lustre data under "Network", so trust `kind`.
    std::vector<Label> labels;
    /// Always holds elapsed_s and epoch_s. Series with equal fields usually share the pointer.
    std::shared_ptr<const FieldList> fields;
    std::uint64_t rows = 0;
    std::size_t table = 0;  ///< Its source's own number for it.

    /// The kind's name; for an unknown kind, the stored one.
    [[nodiscard]] std::string_view kind_name() const {
        return kind == SeriesKind::other ? name : name_of(kind);
    }
    /// Null if it has no such label.
    [[nodiscard]] const Label* label(const LabelKey& key) const;
    [[nodiscard]] std::optional<std::int64_t> rank() const;
    /// Whether its times can lie between whole seconds.
    [[nodiscard]] bool has_fine_clock() const;
    /// A task that `sextant record` measured. Without a rank, it is what ran beside an mpirun's ranks.
    [[nodiscard]] bool is_recorded_task() const {
        return find_field(*fields, "summed_rss_bytes").has_value();
    }
};

struct Node {
    std::string name;
    std::shared_ptr<const Source> source;
    std::optional<std::int64_t> index;
    std::optional<std::int64_t> tasks;
    std::optional<std::int64_t> cpus_per_task;  ///< Can be less than the CPUs allocated.
    std::vector<Series> series;                 ///< In order of kind and labels.
    bool from_earlier_run = false;              ///< Left over from before the job was requeued.
};

struct Step {
    StepId id;
    std::string stored_name;  ///< Its group in a merged file, such as "-4".
    std::vector<Node> nodes;  ///< In natural order.
    std::optional<FineInstant> start;
    bool from_earlier_run = false;  ///< All its nodes are.

    /// The nodes that only an earlier run used, in a step that the last run has too.
    [[nodiscard]] bool outlived(const Node& node) const { return node.from_earlier_run && !from_earlier_run; }
};

/// Data that should be there and is not.
struct Gap {
    std::optional<StepId> step;
    std::string node;  ///< Empty if not known.
    std::string reason;
};

struct Profile {
    std::string job_id;  ///< Empty if no file name gives it.
    std::vector<std::shared_ptr<const Source>> sources;
    std::vector<Step> steps;  ///< In order of id.
    std::vector<Gap> gaps;
    std::optional<Recording> recording;  ///< If `sextant record` wrote any of it.
};

/// One series and where it belongs. Valid while its Profile is.
struct SeriesRef {
    const Step* step = nullptr;
    const Node* node = nullptr;
    const Series* series = nullptr;
};

/// "step 1, node03, rank 5" or "step 0, node01, Energy"
std::string describe(const SeriesRef& where);

}  // namespace sextant::profile
