#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sextant/import/records/format.hpp"
#include "sextant/scheduler/slurm/sacct/layout.hpp"

namespace sextant::accounting {

/// What a block of sacct text held. Lines count from 0 within the block.
struct BlockResult {
    static constexpr std::size_t max_named_lines = 100;

    std::vector<Run> runs;
    std::uint64_t lines = 0;
    std::vector<std::pair<std::uint64_t, std::string>> bad_lines;
    std::uint64_t more_bad_lines = 0;
    std::string vague_time;
};

/// Reads whole jobs. Safe on several threads, each with its own pool.
BlockResult read_block(std::string_view text, const SacctLayout& layout, const Reading& reading,
                       TextPool& pool, std::size_t expected_runs);

/// Where the last job of the text starts, so that a block can end before it. 0 if none is found.
std::size_t last_job_start(std::string_view text, const SacctLayout& layout, TextPool& pool);

}  // namespace sextant::accounting
