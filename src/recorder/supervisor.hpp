#pragma once

// The recorder is three processes:
//
//   sextant-record    The stand-in: what the launcher takes for the command. It stops and ends as that does.
//     sextant-sample  Writes the journal. The job outlives its faults.
//     sextant-parent  What the command takes for its launcher. It reaps, which gives the status and totals.
//       COMMAND
//
// As each side has a process of its own to aim at, no signal's direction has to be guessed. See relay.hpp.

#include "recorder/options.hpp"

namespace sextant::recorder {

/// Makes this process the stand-in.
[[noreturn]] void supervise(const Options& options);

}  // namespace sextant::recorder
