#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "sextant/base/io/terminal.hpp"
#include "sextant/query/watch.hpp"

namespace sextant::render {

/// The frame's tables of ranks, programs and nodes, or of steps, side by side where they fit. Each has a
/// blank line before it, and all take at most `height` lines.
std::string watch_tables(const query::WatchFrame& frame, FineInstant now, const Terminal& terminal,
                         std::size_t height);

}  // namespace sextant::render
