#pragma once

#include <string>

#include "sextant/analysis/stacks/summary.hpp"
#include "sextant/base/io/terminal.hpp"

namespace sextant::render {

/// "Where the time went" and its rows, no wider than the terminal. Empty if there are no rows.
std::string hot_places_block(const analysis::PlacesSummary& summary, const Terminal& terminal);

}  // namespace sextant::render
