#pragma once

#include "sextant/analysis/stacks/selection.hpp"
#include "sextant/base/io/output.hpp"

// Stacks of CPU seconds, for other programs to show.

namespace sextant::render {

/// Lines of "outer;inner MILLISECONDS", as flamegraph.pl and speedscope read them.
void write_folded(const profile::Stacks& stacks, const analysis::StackSelection& selection, Output& output);

/// pprof's profile.proto, gzipped.
void write_pprof(const profile::Stacks& stacks, const analysis::StackFilter& filter, Output& output);

}  // namespace sextant::render
