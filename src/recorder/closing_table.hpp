#pragma once

#include <string>

namespace sextant::recorder {

/// "Where the time went" for the command that has just ended, as `sextant stacks` prints it. Empty if there
/// is little to say, or that takes too long.
std::string closing_table(const std::string& journal);

}  // namespace sextant::recorder
