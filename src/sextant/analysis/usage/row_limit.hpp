#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "sextant/analysis/usage/split.hpp"

namespace sextant::analysis {

inline constexpr std::size_t max_usage_rows = 5'000'000;

/// Throws Error past max_usage_rows.
void check_row_count(std::size_t rows);

/// The same without making the rows, as so many take gigabytes. It tells them apart by a hash of their keys.
class RowCounter {
public:
    explicit RowCounter(const UsageQuery& query);
    void add(const accounting::Run& run);

private:
    void add_row(std::uint64_t hash);

    bool by_node_;
    RunSplitter splitter_;
    std::vector<std::uint64_t> nodes_;  ///< Of the run being added.
    std::vector<std::uint64_t> hashes_;
    std::size_t rows_ = 0;
};

/// The same for runs in memory, if they could make too many. It counts only the rows of long or wide runs:
/// those of others take little more memory than their records do.
void check_row_count(std::span<const std::vector<accounting::Run>> runs, const UsageQuery& query,
                     const std::function<bool(const accounting::Job&)>& is_wanted);

}  // namespace sextant::analysis
