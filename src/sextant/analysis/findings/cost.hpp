#pragma once

#include <span>
#include <string>

#include "sextant/analysis/findings/rule.hpp"

// What findings cost, and the order that follows from it. Lost time costs all that the job held meanwhile,
// and a failure all that its last run held. Outside a scheduler nothing is held, so only time counts.
namespace sextant::analysis {

/// Completes the costs of the report's findings, and has each kind of loss say its own.
void price_findings(JobReport& report);

/// Its rule's, but that a mere note is no failure and no risk.
Stake stake_of(const Finding& finding);

/// Of all the findings that have the rule and the stake of `one`.
Cost cost_of_kind(std::span<const Finding> findings, const Finding& one);

/// "about 38s and 1.3 core-minutes"; empty if it is under a second, and under a core- or GPU-minute.
std::string describe_cost(const Cost& cost);

/// Failures and what threatens one, then losses by their cost, then remarks, and spare requests last. The
/// findings of one kind count together, and keep their order.
void rank_findings(Findings& findings);

}  // namespace sextant::analysis
