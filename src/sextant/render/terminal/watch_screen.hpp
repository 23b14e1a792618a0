#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "sextant/base/io/terminal.hpp"
#include "sextant/query/watch.hpp"

namespace sextant::render {

/// One frame, no wider than the terminal. With a height it is cut to that, and ends with a line of help.
///
/// Each curve is scaled to its own peak. Findings are one of each kind, worst first, and are marked new for a
/// minute. Functions are those of the newest stacks, or of the whole job once it has ended. A node whose
/// samples are overdue is silent: it comes first, and counts in no newest value.
std::string watch_screen(const query::WatchFrame& frame, FineInstant now, const Zone& zone,
                         const Terminal& terminal, std::optional<std::size_t> height = {});

}  // namespace sextant::render
