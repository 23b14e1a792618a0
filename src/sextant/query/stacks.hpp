#pragma once

#include <string>
#include <vector>

#include "sextant/analysis/stacks/choice.hpp"
#include "sextant/base/context.hpp"
#include "sextant/query/job.hpp"

namespace sextant::query {

struct StacksResult {
    analysis::ChosenStacks chosen;
    std::vector<profile::Refusal> refusals;
    std::vector<std::string> files;  ///< All that were read.
};

/// Finds the job as explain_job() does, but does not judge it. Throws Error unless it is one recorded job.
StacksResult read_stacks(const JobRequest& request, const analysis::StackChoice& choice,
                         const Context& context);

}  // namespace sextant::query
