#pragma once

#include <optional>
#include <vector>

#include "sextant/analysis/stacks/selection.hpp"

// Two ways to turn stacks into rows. In both, each sample counts in one row, and the heaviest row is first.

namespace sextant::analysis {

/// A function at its hottest line, and its share of a row.
struct HotPart {
    profile::Frame frame;
    double share = 0;
};

struct HotSpot : Weight {
    profile::Frame frame;   ///< The function, at its hottest line.
    double share = 0;       ///< Of the selection.
    double line_share = 0;  ///< Of the row, on that line.
    /// The inlined function that holds much of the row, if one does.
    std::optional<HotPart> inlined;
    /// Where most of the row is in one library: its heaviest function, with the share of the whole library.
    /// Of a Python package that is the function called, and of compiled code the one that does the work.
    std::optional<HotPart> called;
    /// The few functions under the row that do most of the work, heaviest first.
    std::vector<HotPart> workers;
};

/// Own time. A row is the innermost Python function, or else the compiled function with what was inlined
/// into it. Where that only passes its time on to the user's inlined functions, those are the rows.
std::vector<HotSpot> hot_functions(const profile::Stacks& stacks, const StackSelection& selection);

/// Time by the innermost function that is the user's own, a Python one before a compiled one, with all that
/// it calls in libraries. A heavy line that calls a library is a row of its own. Stacks without such a
/// function count as in hot_functions(), except that a library's code without symbols is one row.
std::vector<HotSpot> hot_places(const profile::Stacks& stacks, const StackSelection& selection);

}  // namespace sextant::analysis
