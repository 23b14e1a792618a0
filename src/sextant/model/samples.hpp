#pragma once

#include <bitset>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "sextant/base/diagnostics.hpp"
#include "sextant/model/source.hpp"

namespace sextant::profile {

inline constexpr double unknown_value = std::numeric_limits<double>::quiet_NaN();

/// Something that cleaning found in a series, and what it did.
enum class Caveat {
    network_swapped,      ///< The sysfs plugin swapped bytes and packets; they were swapped back.
    filesystem_counters,  ///< Lustre fields were running counters; they were differenced.
    gpu_unset,            ///< The GPU fields held leftover memory; they are unknown.
    impossible_value,     ///< A negative, infinite or absurd value is unknown.
    counter_reset,        ///< A running counter fell; it was taken to restart from 0.
    time_disorder,        ///< A row with an absurd or backward time was given the previous row's.
    cpu_spike,  ///< One interval has far more CPU time than the node's tasks were given; it is kept.
};
inline constexpr std::size_t caveat_count = 7;
using Caveats = std::bitset<caveat_count>;

/// A series in base units, with the recording's faults dealt with. NaN is unknown.
/// Sample i covers the interval from time[i - 1] to time[i]; what came before sample 0 was not recorded.
struct Samples {
    const FieldList* fields = nullptr;
    std::vector<FineInstant> time;
    FineInstant start = 0;  ///< When the step began on this node.
    /// One column for each field, but empty for clocks. Counters hold the amount of each interval.
    std::vector<std::vector<double>> values;
    Caveats caveats;

    /// Also gives `values` a column for each.
    void set_fields(const FieldList& list);
    [[nodiscard]] std::size_t size() const { return time.size(); }
    /// Empty if there is no such field. "power_w" is the whole node's, whichever sensors give it.
    [[nodiscard]] std::span<const double> operator[](FieldId id) const;
    void add(Caveat caveat) { caveats[static_cast<std::size_t>(caveat)] = true; }

    // What cleaning works with.
    ByField<std::optional<std::uint32_t>> places;  ///< In `values`.
    std::vector<double> node_power;                ///< Where no field is "power_w".
    std::vector<std::size_t> unchecked;  ///< The columns that hold something other than plausible numbers.
};

enum class Repeats {
    keep,  ///< One sample for each recorded row.
    /// Time strictly increases: amounts of one moment are added, and its levels give their largest.
    fold,
};

/// Reuses the memory of `samples`.
void clean(const SeriesRef& where, const RawTable& raw, Repeats repeats, Samples& samples);

/// Parts of clean() that a source's repairs may need sooner.
void discard_impossible_values(Samples& samples);
void difference_counter(std::span<double> column, Samples& samples);

/// Tells the user of each kind of caveat once, naming this series as the example.
void report_caveats(const SeriesRef& where, Caveats caveats, Diagnostics& diagnostics);

}  // namespace sextant::profile
