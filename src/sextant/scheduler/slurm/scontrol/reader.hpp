#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "sextant/model/job.hpp"

// What the controller says of the jobs that it holds: those that wait or run, or ended minutes ago.
namespace sextant::accounting {

/// From "scontrol show job". The runs have no steps and no use.
std::vector<Run> read_scontrol_jobs(std::string_view text, const Zone& zone, TextPool& pool);

struct SubmittedJob {
    Instant submit = 0;
    std::uint32_t number = 0;  ///< Of a whole array or heterogeneous job.

    auto operator<=>(const SubmittedJob&) const = default;
};

/// From lines of "ID|SUBMIT", as both squeue and sacct can print them.
std::optional<SubmittedJob> latest_submitted(std::string_view text, const Zone& zone);

}  // namespace sextant::accounting
