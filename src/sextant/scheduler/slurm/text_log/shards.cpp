#include "sextant/scheduler/slurm/text_log/shards.hpp"

#include <algorithm>
#include <utility>

#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/parallel/pipeline.hpp"
#include "sextant/import/records/lines.hpp"
#include "sextant/scheduler/slurm/text_log/units.hpp"

namespace sextant::accounting {
namespace {

std::size_t shard_of_line(std::string_view line, std::size_t shards) {
    constexpr std::uint32_t scatter = 0x9e3779b1;  // Some sites' ids are all even.
    return (std::uint64_t{log_job_of(line) * scatter} * shards) >> 32U;
}

std::optional<std::string_view> parse_log_line(std::string_view line, bool has_ending, LogRecord& record) {
    const auto fault = parse_log_record(line, record);
    if (!fault && !has_ending && record.lacks_fields) return "the log ends within this record";
    return fault;
}

}  // namespace

LogShards::LogShards(std::span<TextPool* const> pools, const std::string& version, bool keep_steps,
                     const Context& context)
    : context_(context), stated_in_bytes_(release_logs_bytes(version)) {
    for (TextPool* pool : pools) assemblers_.push_back(std::make_unique<LogAssembler>(*pool, keep_steps));
}

std::uint64_t LogShards::read_shard(std::string_view block, std::uint64_t lines_before, std::size_t shard,
                                    std::vector<HeldRemark>& remarks) {
    const LogListener hold = [&](const LogRemark& remark) {
        remarks.push_back({remark.kind, remark.line, remark.record, remark.cause});
    };
    const auto file = static_cast<std::uint32_t>(files_.size() - 1);
    std::uint64_t number = lines_before;
    while (!block.empty()) {
        const std::size_t length = block.find('\n');
        const bool has_ending = length != std::string_view::npos;
        std::string_view line = block.substr(0, length);
        block.remove_prefix(has_ending ? length + 1 : block.size());
        ++number;
        if (shard_of_line(line, assemblers_.size()) != shard) continue;
        line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
        if (line.empty()) continue;
        LogRecord record;
        if (const auto fault = parse_log_line(line, has_ending, record)) {
            if (!is_prompt(line)) hold({LogRemark::Kind::bad_line, number, record, *fault});
        } else {
            assemblers_[shard]->apply(record, file, number, hold);
        }
    }
    return number;
}

void LogShards::read(InputStream& input, const LogListener& listener) {
    constexpr std::size_t first_block_size = std::size_t{16} << 10U;
    constexpr std::size_t full_block_size = std::size_t{256} << 10U;
    constexpr std::size_t blocks_ahead = 8;
    struct Block {
        std::string text;
        std::vector<std::vector<HeldRemark>> remarks;  ///< Of each shard.
    };
    files_.push_back(input.name());
    std::vector<Block> blocks(blocks_ahead, {{}, std::vector<std::vector<HeldRemark>>(assemblers_.size())});
    std::vector<std::uint64_t> lines(assemblers_.size());
    std::size_t size = first_block_size;

    const auto fill = [&](std::size_t slot) {
        return input.read_lines(blocks[slot].text, std::exchange(size, full_block_size));
    };
    const auto visit = [&](std::size_t slot, std::size_t shard) {
        lines[shard] = read_shard(blocks[slot].text, lines[shard], shard, blocks[slot].remarks[shard]);
    };
    const auto retire = [&](std::size_t slot) {
        std::vector<const HeldRemark*> remarks;
        for (const auto& share : blocks[slot].remarks) {
            for (const HeldRemark& remark : share) remarks.push_back(&remark);
        }
        std::ranges::stable_sort(remarks, {}, &HeldRemark::line);
        for (const HeldRemark* remark : remarks)
            listener({remark->kind, remark->line, remark->record, remark->cause});
        for (auto& share : blocks[slot].remarks) share.clear();
    };
    run_pipeline({assemblers_.size(), blocks.size(), fill, visit, retire}, context_.threads);
}

std::vector<std::deque<LogJob>> LogShards::finish() {
    std::vector<std::deque<LogJob>> shards(assemblers_.size());
    parallel_for(shards.size(), context_.threads, [&](std::size_t shard, unsigned /*worker*/) {
        shards[shard] = std::exchange(assemblers_[shard], nullptr)->finish();
    });
    settle_log_units(shards, stated_in_bytes_, files_, context_);
    return shards;
}

}  // namespace sextant::accounting
