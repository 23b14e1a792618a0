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
    state,
    name,
    node,
    gpu_type,
    day,
    week,
    month
};
inline constexpr std::array<std::string_view, 12> usage_key_names{"user",     "group", "account", "partition",
                                                                  "qos",      "state", "name",    "node",
                                                                  "gpu_type", "day",   "week",    "month"};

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
    Ratio measured;  ///< Over the runs whose use is known.
    double wasted = 0;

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

inline constexpr std::array wait_percents{50, 90, 99};

struct UsageRow : UsageAmounts {
    std::vector<std::string> keys;  ///< Empty text is unknown.
    std::uint64_t jobs = 0;         ///< Each job counts in one row, so that rows add up.
    std::uint64_t active_jobs = 0;  ///< Jobs with any share in this row.
    std::vector<double> waits;      ///< Seconds, in no order.
    /// For each of wait_percents, by nearest rank.
    std::array<std::optional<double>, wait_percents.size()> wait_percentiles;
};

/// In order of the keys if one is a period, else the largest first. A run that crosses the edge of a
/// period or of the query's window is split in proportion to time.
std::vector<UsageRow> total_usage(std::span<const accounting::Job> jobs, const UsageQuery& query,
                                  unsigned threads = 1);

/// Keeps the rows with the most idle core-hours, then the most lost to failures and requeues.
void keep_most_wasteful(std::vector<UsageRow>& rows, std::size_t count);

}  // namespace sextant::analysis
