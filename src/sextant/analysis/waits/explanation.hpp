#pragma once

#include "sextant/analysis/findings/finding.hpp"
#include "sextant/analysis/waits/groups.hpp"

namespace sextant::analysis {

/// What waits say of why a job stands still.
struct WaitExplanation {
    std::string sentences;  ///< Each with a blank before it.
    std::string remedy;     ///< Empty where they suggest none.
    std::vector<Place> where;
};

/// For waits that were in progress at one moment. Empty if none of them tells anything.
WaitExplanation explain_waits(const WaitList& waits);
WaitExplanation explain_cycle(const WaitList& cycle);

/// "reading in.pipe in main (a.c:9); process 812 (make) holds the other end open"
std::string describe_wait(const WaitGroup& group);
/// The same after who it is: "ranks 1-3: in MPI_Recv from main (a.c:9)".
std::string describe_group(const WaitGroup& group);

}  // namespace sextant::analysis
