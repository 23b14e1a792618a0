#pragma once

#include "sextant/analysis/stacks/choice.hpp"
#include "sextant/commands/flags.hpp"

namespace sextant::commands {

/// --rank, --phase, --from and --to, which `job`, `watch` and `stacks` share.
void declare_stack_choice(Flags& flags, analysis::StackChoice& choice);

}  // namespace sextant::commands
