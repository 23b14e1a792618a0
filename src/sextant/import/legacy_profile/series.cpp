#include "sextant/import/legacy_profile/series.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "sextant/base/text/strings.hpp"

namespace sextant::profile::legacy {
namespace {

constexpr std::array<Member, 2> energy_members{{
    {"Power", "Power", "Power", false, Role::plain},
    {"CPU_Frequency", "CPU Frequency", "CPUFrequency", false, Role::plain},
}};
constexpr std::array<Member, 4> lustre_members{{
    {"Reads", "Reads", "Reads", false, Role::rebased},
    {"Megabytes_Read", "Read Megabytes", "ReadMB", true, Role::rebased},
    {"Writes", "Writes", "Writes", false, Role::rebased},
    {"Megabytes_Write", "Write Megabytes", "WriteMB", true, Role::rebased},
}};
constexpr std::array<Member, 4> network_members{{
    {"Packets_In", "Packets In", "PacketsIn", false, Role::plain},
    {"Megabytes_In", "Megabytes In", "InMB", true, Role::plain},
    {"Packets_Out", "Packets Out", "PacketsOut", false, Role::plain},
    {"Megabytes_Out", "Megabytes Out", "OutMB", true, Role::plain},
}};
constexpr std::array<Member, max_members> task_members{{
    {"CPU_Frequency", "CPU Frequency", "CPUFrequency", false, Role::plain},
    {"CPU_Time", "CPU Time", "CPUTime", false, Role::differenced},
    {"CPU_Utilization", "CPU Utilization", "CPUUtilization", true, Role::utilization},
    {"RSS", "RSS", "RSS", false, Role::plain},
    {"VM_Size", "VM Size", "VMSize", false, Role::plain},
    {"Pages", "Pages", "Pages", false, Role::counter},
    {"Read_Megabytes", "Read Megabytes", "ReadMB", true, Role::differenced},
    {"Write_Megabytes", "Write Megabytes", "WriteMB", true, Role::differenced},
}};
constexpr std::array<RowType, 4> row_types{{
    {"Energy", energy_members},
    {"Lustre", lustre_members},
    {"Network", network_members},
    {"Task", task_members},
}};

void derive_utilization(std::vector<Row>& rows, std::size_t member) {
    rows.front().values[member] = 0;
    for (std::size_t row = 1; row < rows.size(); ++row) {
        const auto seconds = static_cast<double>(rows[row].elapsed - rows[row - 1].elapsed);
        rows[row].values[member] = seconds > 0 ? 100 * rows[row].values[member - 1] / seconds
                                               : std::numeric_limits<double>::quiet_NaN();
    }
}

bool difference(std::vector<Row>& rows, std::size_t member) {
    bool fell = false;
    double before = rows.front().values[member];
    for (Row& row : rows) {
        const double sampled = row.values[member];
        fell = fell || sampled < before;
        row.values[member] = sampled < before ? sampled : sampled - before;
        before = sampled;
    }
    return fell;
}

/// Where the values are no longer as sampled, what was counted between a restart and the next row is unknown.
bool rebase(std::vector<Row>& rows, std::size_t member, bool as_sampled) {
    bool fell = false;
    double before = rows.front().values[member];
    double origin = before;
    double carried = 0;
    for (Row& row : rows) {
        const double value = row.values[member];
        if (value < before) {
            fell = true;
            carried += before - origin;
            origin = as_sampled ? 0 : value;
        }
        row.values[member] = carried + (value - origin);
        before = value;
    }
    return fell;
}

bool drop_negatives(std::vector<Row>& rows, std::size_t member) {
    bool fell = false;
    for (Row& row : rows) {
        if (row.values[member] >= 0) continue;
        row.values[member] = 0;
        fell = true;
    }
    return fell;
}

bool settle_counters(Series& series, bool as_sampled) {
    bool fell = false;
    for (std::size_t member = 0; member < series.type->members.size() && !series.rows.empty(); ++member) {
        const Role role = series.type->members[member].role;
        if (role == Role::utilization) derive_utilization(series.rows, member);
        if (role == Role::rebased) fell |= rebase(series.rows, member, as_sampled);
        if (role == Role::differenced)
            fell |= (as_sampled ? difference : drop_negatives)(series.rows, member);
    }
    return fell;
}

double counter_total(const std::vector<Row>& rows, std::size_t member) {
    double total = rows.back().values[member];
    for (std::size_t row = 1; row < rows.size(); ++row) {
        if (rows[row].values[member] < rows[row - 1].values[member]) total += rows[row - 1].values[member];
    }
    return total;
}

}  // namespace

const RowType* find_row_type(std::string_view name) {
    for (const RowType& type : row_types) {
        if (equal_ignoring_case(type.name, name)) return &type;
    }
    return nullptr;
}

std::string Series::clock(std::size_t row, const Zone& zone) const {
    return clocks.empty() ? zone.format_clock(start + rows[row].elapsed) : clocks[row];
}

bool difference_counters(Series& series) {
    return settle_counters(series, true);
}

bool fix_merged_rows(Series& series) {
    return settle_counters(series, false);
}

Totals totals_of(const Series& series, std::size_t member) {
    const Role role = series.type->members[member].role;
    const std::vector<Row>& rows = series.rows;
    Totals totals;
    std::size_t count = 0;
    for (std::size_t row = role == Role::plain || role == Role::counter ? 0 : 1; row < rows.size(); ++row) {
        const double value =
            rows[row].values[member] - (role == Role::rebased ? rows[row - 1].values[member] : 0);
        if (std::isnan(value)) continue;
        totals.minimum = count == 0 ? value : std::min(totals.minimum, value);
        totals.maximum = std::max(totals.maximum, value);
        totals.total += value;
        ++count;
    }
    if (count == 0) return totals;
    totals.mean = totals.total / static_cast<double>(count);
    if (role == Role::counter || role == Role::rebased) totals.total = counter_total(rows, member);
    return totals;
}

}  // namespace sextant::profile::legacy
