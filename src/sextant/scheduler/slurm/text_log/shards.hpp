#pragma once

#include "sextant/scheduler/slurm/text_log/assembler.hpp"

namespace sextant::accounting {

/// Reads text logs on several threads. Each takes the lines of its own share of the job ids from start to
/// finish: handing parsed records from core to core costs as much as parsing them.
class LogShards {
public:
    /// One shard for each pool. `version` is the release that wrote the logs; if empty, the units are
    /// inferred.
    LogShards(std::span<TextPool* const> pools, const std::string& version, bool keep_steps,
              const Context& context);

    /// A job's records may be spread over several logs, as rotation leaves them. Remarks come in line order.
    void read(InputStream& input, const LogListener& listener);
    /// Each shard's jobs, in the order of their first records. Call it once.
    std::vector<std::deque<LogJob>> finish();

private:
    struct HeldRemark {
        LogRemark::Kind kind;
        std::uint64_t line;
        LogRecord record;
        std::string_view cause;
    };

    /// Returns the number of the block's last line.
    std::uint64_t read_shard(std::string_view block, std::uint64_t lines_before, std::size_t shard,
                             std::vector<HeldRemark>& remarks);

    const Context& context_;
    std::optional<bool> stated_in_bytes_;
    std::vector<std::string> files_;
    std::vector<std::unique_ptr<LogAssembler>> assemblers_;
};

}  // namespace sextant::accounting
