#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "sextant/analysis/figures/efficiency.hpp"

// Who used and wasted what.
namespace sextant::analysis {

enum class UsageKey : std::uint8_t {
    user,
    group,
    account,
    partition,
    qos,
    cluster,
    state,
    name,
    node,
    gpu_type,
    day,
    week,
    month
};
inline constexpr auto usage_key_names =
    std::to_array<std::string_view>({"user", "group", "account", "partition", "qos", "cluster", "state",
                                     "name", "node", "gpu_type", "day", "week", "month"});

/// Throws UsageError for an unknown or repeated name.
std::vector<UsageKey> usage_keys_named(const std::vector<std::string>& names);
/// The value of one of the keys from user to name; empty if unknown.
std::string_view key_text(const accounting::Run& run, UsageKey key);

struct UsageQuery {
    std::vector<UsageKey> by;
    std::optional<Instant> since;
    std::optional<Instant> until;
    Zone zone = Zone::utc();  ///< Where days begin.
};

/// Resource-seconds of one kind.
struct ResourceUse {
    accounting::Maybe<double> allocated;
    Ratio measured;                    ///< Over the runs whose use is known.
    accounting::Maybe<double> wasted;  ///< Over the runs whose use cannot have been higher than recorded.
    double maybe_higher = 0;           ///< How much of measured.allocated has a figure that may be too low,
    double maybe_lower = 0;            ///< or too high.

    /// Of the efficiency. Runs that hold under 1% of the hours do not make it a bound.
    [[nodiscard]] Bound bound() const;
    void add(const ResourceUse& other, double weight);
};

struct UsageAmounts {
    ResourceUse cpu;
    ResourceUse gpu;
    ResourceUse memory;
    accounting::Maybe<double> failed_core_s;
    accounting::Maybe<double> requeued_core_s;
    accounting::Maybe<double> energy_j;

    void add(const UsageAmounts& other, double weight);
};

UsageAmounts usage_amounts(const accounting::Run& run, const Figures& figures, bool requeued);

inline constexpr std::array wait_percents{50, 90, 99};

struct Waits {
    std::vector<std::int32_t> seconds;  ///< In no order.
    /// For each of wait_percents, by nearest rank.
    std::array<accounting::Maybe<std::int32_t>, wait_percents.size()> percentiles;
};

struct UsageRow : UsageAmounts {
    std::vector<std::string> keys;   ///< Empty text is unknown.
    std::uint64_t jobs = 0;          ///< Each job counts in one row, so that rows add up.
    std::uint64_t active_jobs = 0;   ///< Jobs with any share in this row.
    std::uint64_t suspect_runs = 0;  ///< Each counts in one row.
    Waits waits;                     ///< From submission.
    Waits eligible_waits;
};

/// Keeps the rows with the most idle core-hours, then the most lost to failures and requeues.
void keep_most_wasteful(std::vector<UsageRow>& rows, std::size_t count);

}  // namespace sextant::analysis
