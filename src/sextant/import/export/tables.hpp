#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/model/fields.hpp"

// An export holds the models themselves, in runs, run_steps, profiles and samples. Sextant reads only those,
// and works out jobs, steps and findings from them for other programs.
namespace sextant::exports {

/// A column is never removed, renamed or given another meaning. Adding one needs no new version: the stores
/// add the columns that an export lacks. tests/data/export holds an export of every version.
inline constexpr std::int64_t schema_version = 4;

/// Throws Error for an export that a later release wrote.
void check_schema_version(const std::string& path, std::int64_t stored);

/// The first column of each is job_key. The store adds one for each of a recording's tables.
struct Table {
    std::size_t index = 0;
    /// Those that are only for Sextant start with "_", which Spark and pandas pass over.
    std::string_view name;

    static const Table jobs, steps, samples, findings, profiles, runs, run_steps, ledger;

    constexpr bool operator==(const Table& other) const { return index == other.index; }
    constexpr auto operator<=>(const Table& other) const { return index <=> other.index; }
};

inline constexpr Table Table::jobs{0, "jobs"};
inline constexpr Table Table::steps{1, "steps"};
inline constexpr Table Table::samples{2, "samples"};
inline constexpr Table Table::findings{3, "findings"};
inline constexpr Table Table::profiles{4, "_profiles"};
inline constexpr Table Table::runs{5, "runs"};
inline constexpr Table Table::run_steps{6, "_run_steps"};
inline constexpr Table Table::ledger{7, "_ledger"};

inline constexpr std::array job_tables{Table::jobs,     Table::steps, Table::samples,   Table::findings,
                                       Table::profiles, Table::runs,  Table::run_steps, Table::ledger};

inline std::string name_of(Table table) {
    return std::string(table.name);
}

table::Column key_column();

/// The fields that have a column of their own in the samples.
const std::vector<profile::FieldId>& exported_fields();
table::Column sample_column(profile::FieldId id);

}  // namespace sextant::exports
