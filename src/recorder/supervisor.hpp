#pragma once

// The recorder is three processes:
//
//   sextant-record    The stand-in: what the launcher takes for the command. It stops and ends as that does.
//     sextant-sample  Writes the journal. The job outlives its faults.
//     sextant-parent  What the command takes for its launcher. It reaps, which gives the status and totals.
//       COMMAND
//
// As each side has a process of its own to aim at, no signal's direction has to be guessed. See relay.hpp.
//
// Beside what docs/record.md lists, two things differ from a bare run. A command that leads a group has a new
// one, so once it has ended, a signal to the stand-in's group misses its daemons. And if it closes its
// standard error and runs on, a pipe's reader gets the end of file about 2 s later, and a socket's only at
// the end.

#include "recorder/options.hpp"

namespace sextant::recorder {

/// Makes this process the stand-in.
[[noreturn]] void supervise(const Options& options);

}  // namespace sextant::recorder
