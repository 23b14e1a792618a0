#pragma once

#include <map>

#include "recorder/probes/stacks/profiler/tally.hpp"

namespace sextant::recorder {

/// Writes each window's stacks within an allowance of bytes. A stack that is not worth its bytes loses its
/// callers and then its line, so that each function's share stays right.
class WindowWriter {
public:
    /// Adds to the next window. The locations have been named.
    void add(MaybeCount rank, const Path& path, const Weight& weight, Locations& locations);
    /// Only a regular window adds to the allowance.
    void write(Count from_ms, Count to_ms, bool is_regular, Locations& locations);

private:
    using Stack = std::vector<const Frame*>;
    using Weights = std::map<Stack, Weight>;

    journal::List choose(Weights weights, std::int64_t& allowance, Locations& locations);

    journal::StackTable table_;
    std::map<MaybeCount, Weights> by_rank_;
    std::map<MaybeCount, std::int64_t> allowances_;
};

}  // namespace sextant::recorder
