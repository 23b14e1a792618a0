#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/time/instant.hpp"
#include "sextant/hdf5/objects.hpp"

// The samples of the layout that Slurm 2.6 to 14.11 wrote, and their arithmetic.
namespace sextant::profile::legacy {

/// What a member holds in a job file.
enum class Role {
    plain,        ///< As sampled: a level, or an amount that the node reported for the interval.
    differenced,  ///< A counter's growth since the row before; 0 in the first row.
    rebased,      ///< A counter's growth since the first row.
    counter,      ///< A counter as sampled.
    utilization,  ///< From the member before it. NaN for a row that took no time.
};

struct Member {
    std::string_view name;          ///< As 14.11 spells it. 2.6.2 has spaces for the underscores.
    std::string_view totals_name;   ///< Follows "Min ", "Ave ", "Max " and "Total ".
    std::string_view current_name;  ///< In the layout of 15.08 and later.
    bool real = false;
    Role role = Role::plain;
};

struct RowType {
    std::string_view name;  ///< "Energy", "Lustre", "Network" or "Task"
    std::span<const Member> members;
};

/// Ignores case. Null for a name that Slurm never used.
const RowType* find_row_type(std::string_view name);

inline constexpr std::size_t max_members = 8;
inline constexpr std::size_t clock_bytes = 24;

struct Row {
    std::int64_t elapsed = 0;  ///< Seconds since the first row of the series.
    std::array<double, max_members> values{};
};

/// Rows as a job file holds them, whichever kind of file they came from.
struct Series {
    std::string name;  ///< The type's name, or "Task_3".
    const RowType* type = nullptr;
    hdf5::Object group;
    bool merged = false;
    std::uint64_t stored_rows = 0;  ///< More than `rows` has, if only the first was read.
    Instant start = 0;
    std::vector<Row> rows;
    std::vector<std::string> clocks;  ///< Each row's Date_Time, if read from a job file.

    [[nodiscard]] bool is_task() const { return type->name == "Task"; }
    /// "2015-03-01 01:00:01"
    [[nodiscard]] std::string clock(std::size_t row, const Zone& zone) const;
};

/// Turns rows as sampled into rows as a job file holds them. Returns whether a counter fell, which is
/// taken for a restart from zero.
bool difference_counters(Series& series);
/// Undoes what the original merge made of a counter that fell, and of two samples in one second.
/// Returns whether a counter fell.
bool fix_merged_rows(Series& series);

struct Totals {
    double minimum = 0;
    double mean = 0;
    double maximum = 0;
    double total = 0;
};

/// Amounts and rates are taken over the intervals, so the artificial first row does not count.
Totals totals_of(const Series& series, std::size_t member);

}  // namespace sextant::profile::legacy
