#pragma once

// Lines and inlined functions come from debug information, which can take seconds and hundreds of MiB to
// read. So a brief process does that, within limits.

#include <span>

#include "recorder/probes/stacks/profiler/object.hpp"

namespace sextant::recorder {

struct SourcePlace {
    std::string symbol;  ///< Or the plain name, where the compiler gave none.
    std::string file;
    int line = 0;
};

struct LineLimits {
    Count cpu_ns = 0;
    Count wall_ms = 0;
    Count kib = 0;
};

struct LinesFound {
    /// For each address: its function, then those inlined there. Nothing where the limits stopped the search.
    std::vector<std::optional<std::vector<SourcePlace>>> places;
    Count cpu_ns = 0;
    bool lacked_memory = false;
};

/// Empty if there is no debug information.
Descriptor file_with_lines(Object& object);

/// Earlier addresses are looked up first.
LinesFound find_lines(const Descriptor& file, std::span<const Count> addresses, const LineLimits& limits);

}  // namespace sextant::recorder
