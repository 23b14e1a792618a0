#pragma once

#include <array>
#include <cstddef>
#include <optional>

namespace sextant::analysis {

/// A request that was enough this often is trusted, and a run that was cut short this long ago is old.
inline constexpr std::size_t convincing_runs = 5;

/// What the runs of one job needed of time, or of memory. A whole run did its work and was measured in full.
struct Amounts {
    std::size_t runs = 0;
    std::size_t whole_runs = 0;
    double highest = 0;  ///< Of the whole runs, as are the next five.
    double lowest = 0;
    double log_sum = 0;
    double log_square_sum = 0;
    double max_limit = 0;  ///< Infinite if one had none.
    std::array<double, convincing_runs> latest_limits{};
    double surely_needed = 0;
    double unfinished = 0;  ///< The most that a run had used when it was cut short.
    std::size_t whole_since_unfinished = 0;
    double killed_at = 0;
    std::size_t kills = 0;
    std::size_t whole_since_kill = 0;
    bool went_on_after_kill = false;

    void add_whole(double amount, std::optional<double> limit);
    void add_unfinished(double amount);
    void add_kill(double limit);
    /// The standard deviation of the logarithms, up to 1.
    [[nodiscard]] double spread() const;
    /// A recent run was killed at a limit that no completed, fully measured run has exceeded.
    [[nodiscard]] bool has_open_kill() const;
};

}  // namespace sextant::analysis
