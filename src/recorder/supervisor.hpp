#pragma once

// The recorder's processes:
//
//   sextant-record        The stand-in: what the launcher takes for the command. It stops and ends with that.
//     sextant-sample      Writes the journal. The job outlives its faults.
//     sextant-adopter     Reaps orphans. It and the link go if orphans must go to init; see adopter.hpp.
//       sextant-link
//         sextant-parent  What the command takes for its launcher. Reaping gives it the status and totals.
//           COMMAND
//
// As each side has a process of its own to aim at, no signal's direction has to be guessed. See relay.hpp.

#include "recorder/options.hpp"

namespace sextant::recorder {

/// Makes this process the stand-in.
[[noreturn]] void supervise(const Options& options);

}  // namespace sextant::recorder
