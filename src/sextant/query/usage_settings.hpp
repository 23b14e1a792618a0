#pragma once

#include <span>
#include <string>
#include <vector>

#include "sextant/analysis/usage/capacity.hpp"
#include "sextant/base/context.hpp"

// What a site tells `usage` of itself. The parsers throw UsageError.
namespace sextant::query {

/// Each is a price for a billing hour, or a list such as "partition=gpu,cpu=0.02,gpu=1.5". The most
/// specific comes first.
std::vector<analysis::Rate> parse_rates(std::span<const std::string> settings);

/// Each is a number of CPUs, or a list such as "partition=gpu,cpu=64,gpu=8,mem=1T".
std::vector<analysis::CapacityPool> parse_capacity(std::span<const std::string> settings);

/// Asks Slurm what each of `clusters` has had from `since` on, or with none what this machine's has.
std::vector<analysis::CapacityPool> ask_for_capacity(std::span<const std::string> clusters, Instant since,
                                                     const Context& context);

/// "2026-03", "this" or "last".
analysis::HeldSpan parse_month(const std::string& text, const Zone& zone);

}  // namespace sextant::query
