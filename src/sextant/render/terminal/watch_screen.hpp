#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "sextant/base/io/terminal.hpp"
#include "sextant/query/watch.hpp"

namespace sextant::render {

/// One frame, no wider than the terminal. With a height it is cut to that, and ends with a line of help.
std::string watch_screen(const query::WatchFrame& frame, FineInstant now, const Zone& zone,
                         const Terminal& terminal, std::optional<std::size_t> height = {});

}  // namespace sextant::render
