#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace sextant::store {

/// The hash of a job's id, by which shards divide the jobs. Stored exports depend on it: never change it.
using Position = std::uint32_t;

/// Consecutive numbers land far apart, so that even a few jobs are shared evenly.
Position position_of(std::uint32_t job_number, std::uint32_t array_index = 0);

/// One of `count` equal ranges of the hash of job ids, so tasks share the work without talking to each other.
struct Shard {
    static constexpr std::int64_t most = 1'000'000;

    std::uint32_t index = 0;
    std::uint32_t count = 1;

    /// "3/64", counted from 0, or "auto" for this task's place in its Slurm step and job array.
    /// Throws UsageError.
    static Shard parse(std::string_view text);

    [[nodiscard]] std::uint64_t begin() const { return (std::uint64_t{index} << 32U) / count; }
    [[nodiscard]] std::uint64_t end() const { return ((std::uint64_t{index} + 1) << 32U) / count; }
    [[nodiscard]] bool owns(Position position) const { return position >= begin() && position < end(); }
    [[nodiscard]] std::string text() const { return std::to_string(index) + "/" + std::to_string(count); }
};

}  // namespace sextant::store
