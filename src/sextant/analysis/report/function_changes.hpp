#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sextant/analysis/report/compared_runs.hpp"
#include "sextant/analysis/stacks/selection.hpp"

namespace sextant::analysis {

/// A function's CPU time in two runs, over all their ranks and threads.
struct FunctionChange {
    profile::Frame frame;
    Weight before;
    Weight after;
    std::string_view change;  ///< "grew", "shrank", or in a study "serial".
    std::string run_before;   ///< A letter, as is the next.
    std::string run_after;

    [[nodiscard]] double difference_s() const { return after.value - before.value; }
};

struct FunctionChanges {
    std::vector<FunctionChange> rows;  ///< The largest first.
    std::string heading;
    std::string remark;  ///< Why there are no rows. Empty if no run has stacks.
};

/// Those that grew or shrank beyond sampling noise.
FunctionChanges changed_functions(const ComparedRun& a, const ComparedRun& b);

/// Work that scales takes the same CPU time at any size. These grew from the smallest run to the largest, or
/// there ran on one rank or thread.
FunctionChanges unscalable_functions(const ComparedRuns& all);

}  // namespace sextant::analysis
