#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/model/scheduler.hpp"

namespace sextant::accounting {

/// Which jobs are wanted. A job must pass each list that is not empty, by matching any entry.
struct Filter {
    /// A plain id matches that raw id, and every task or part of that array or heterogeneous job.
    std::vector<JobId> ids;
    std::vector<std::string> users;
    std::vector<std::string> groups;
    std::vector<std::string> accounts;
    std::vector<std::string> clusters;
    std::vector<std::string> partitions;
    std::vector<std::string> names;  ///< May hold * and ?.
    std::vector<std::string> nodes;  ///< Single hosts.
    std::vector<State> states;       ///< Of the last run.
    /// A job passes if it waited or ran at some time in [since, until). Its runs are not cut.
    std::optional<Instant> since;
    std::optional<Instant> until;

    [[nodiscard]] bool wants_id(const Run& run) const;
    [[nodiscard]] bool wants(const Job& job) const;
    bool operator==(const Filter&) const = default;
};

/// "2026-03-01", "2026-03-01T14:30", "today" or an age such as "7d", else nothing.
std::optional<Instant> parse_moment(const std::string& text, const Zone& zone);

/// "1025", "1016_3", "1019+1" or the scheduler's own spelling, else nothing.
std::optional<JobId> parse_job_id(std::string_view text, const Scheduler& scheduler);
/// The same for any scheduler.
std::optional<JobId> parse_job_id(std::string_view text);
/// "1016_3" for "1016[3].server", as recordings go by it. What is no id stays as it is.
std::string common_spelling(const std::string& id);

}  // namespace sextant::accounting
