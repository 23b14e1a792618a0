#pragma once

#include <bitset>
#include <span>
#include <string_view>
#include <vector>

#include "sextant/base/diagnostics.hpp"
#include "sextant/model/profile.hpp"

namespace sextant::profile {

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
    std::vector<Instant> time;
    Instant start = 0;  ///< When the step began on this node.
    /// One column for each field, but empty for clocks. Counters hold the amount of each interval.
    std::vector<std::vector<double>> values;
    Caveats caveats;

    [[nodiscard]] std::size_t size() const { return time.size(); }
    /// Empty if there is no such field. Takes a key such as "cpu_s" or "rss_bytes".
    [[nodiscard]] std::span<const double> column(std::string_view key) const;
    /// The whole node's watts in an Energy series, whichever plugin wrote it; else empty.
    [[nodiscard]] std::span<const double> node_power() const;
    void add(Caveat caveat) { caveats[static_cast<std::size_t>(caveat)] = true; }

    std::vector<double> summed_power;  ///< Behind node_power(), where no one field is the node's.
};

enum class Repeats {
    keep,  ///< One sample for each recorded row.
    /// Time strictly increases: amounts of a second are added, its levels give their largest, and the
    /// zero memory of a task that has exited is unknown.
    fold,
};

/// Reuses the memory of `samples`.
void clean(const SeriesRef& where, const RawTable& raw, Repeats repeats, Samples& samples);

/// Tells the user of each kind of caveat once, naming this series as the example.
void report_caveats(const SeriesRef& where, Caveats caveats, Diagnostics& diagnostics);

/// "step 1, node03, rank 5" or "step 0, node01, Energy"
std::string describe(const SeriesRef& where);

}  // namespace sextant::profile
