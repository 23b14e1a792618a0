#pragma once

#include <string>
#include <string_view>

#include "sextant/analysis/causes/errors.hpp"
#include "sextant/analysis/figures/need.hpp"

// Holds a remedy against what was measured.
namespace sextant::analysis {

bool is_at_limit(const MemoryNeed& memory);

/// "Its memory peaked at only 2 GiB of 200 GiB."; empty unless samples show that most of it was unused.
std::string memory_was_spare(const MemoryNeed& memory);

/// `words` is the line that shows the cause.
std::string remedy_for(const accounting::Run& run, const ChosenError& chosen, std::string_view words,
                       const MemoryNeed& memory);

}  // namespace sextant::analysis
