#pragma once

#include "sextant/scheduler/slurm/text_log/jobs.hpp"

// Slurm 18.08 began to log bytes and milliseconds in place of KiB and seconds, with nothing to mark the
// change.
namespace sextant::accounting {

/// Nothing for an empty text. Throws UsageError unless it is a release from 1.1 to 20.02.
std::optional<bool> release_logs_bytes(const std::string& version);

/// Whether the figures of a step that ended show bytes and milliseconds.
std::optional<bool> shows_bytes(const LogRecord& step);

/// Converts all steps to KiB and seconds, and says what was assumed. A log may span the upgrade.
void settle_log_units(std::span<std::deque<LogJob>> shards, std::optional<bool> stated_in_bytes,
                      const std::vector<std::string>& files, const Context& context);

}  // namespace sextant::accounting
