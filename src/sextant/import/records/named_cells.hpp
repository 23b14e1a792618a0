#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sextant/model/job.hpp"

// What the tables of workflow engines have in common.
namespace sextant::accounting {

/// A cell may be in double quotes, as a spreadsheet saves it.
std::vector<std::string> split_cells(std::string_view line, std::string_view separator);

/// One row of a table with a header.
struct NamedCells {
    std::vector<std::string> names;
    std::vector<std::string> cells;

    [[nodiscard]] bool has(std::string_view name) const;
    /// Empty for a column that is absent, and for "-" and "NA".
    [[nodiscard]] std::string_view operator[](std::string_view name) const;
    /// Unknown for an empty cell. Throws Error, naming the column, if `parse` gives nothing or an impossible
    /// amount.
    [[nodiscard]] Maybe<double> amount(std::string_view name,
                                       std::optional<double> (*parse)(std::string_view)) const;
};

/// To the nearest second, but 0 only for no time at all.
Maybe<std::int32_t> whole_seconds(Maybe<double> seconds);

/// Tells the tasks that an earlier input has listed already.
class SeenTasks {
public:
    bool is_new(std::string task, std::uint32_t source);

private:
    std::unordered_map<std::string, std::uint32_t> first_source_;
};

}  // namespace sextant::accounting
