#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sextant/analysis/thresholds.hpp"
#include "sextant/analysis/usage/usage.hpp"
#include "sextant/model/recent_use.hpp"

// What running jobs leave idle. What is unknown never counts as idle. A node is unknown if nothing is being
// recorded on it, or a sample of one of its recorders is two minutes overdue. A GPU is unknown if it is a
// slice, or if the job's use could not be told from a neighbour's. Time before a suspension is left out. By
// node, a job's memory is shared out like its CPUs, and its GPUs evenly.
namespace sextant::analysis {

/// The findings that the last minutes can show, the worst first.
inline constexpr auto top_finding_codes =
    std::to_array<std::string_view>({"memory_near_limit", "idle_gpu", "low_cpu"});

/// A job, or a group of jobs. The amounts are those of one second, so they are counts of CPUs, GPUs and
/// bytes.
struct TopRow : UsageAmounts {
    std::vector<std::string> keys;
    const RunningJob* job = nullptr;  ///< Null for a group.
    std::uint64_t jobs = 0;
    std::uint64_t recorded_jobs = 0;
    std::uint64_t idle_gpus = 0;  ///< Throughout the time that was observed.
    std::array<std::uint64_t, top_finding_codes.size()> findings{};  ///< Jobs with each.
};

enum class IdleResource : std::uint8_t { cpu, gpu };

/// Whether all its CPUs, or any one of its GPUs, are known to have done nothing for so long.
bool has_been_idle(const RunningJob& job, IdleResource resource, double seconds,
                   const Thresholds& thresholds);

/// The most wasteful first, and those of unknown waste last. With `by_job` no two jobs share a row.
std::vector<TopRow> top_rows(std::span<const RunningJob> jobs, std::span<const UsageKey> by, bool by_job,
                             const Thresholds& thresholds);

}  // namespace sextant::analysis
