#pragma once

#include <utility>
#include <vector>

#include "sextant/base/time/instant.hpp"

namespace sextant {

/// The stretches of time that have been counted, so that a second recorded twice counts once.
class SpanSet {
public:
    using Span = std::pair<FineInstant, FineInstant>;

    void add(Span added);
    /// The parts of a span that are not in the set, in order.
    [[nodiscard]] std::vector<Span> missing(Span span) const;
    /// Their ratio to it. An instant is either in the set or not.
    [[nodiscard]] double ratio_missing(Span span) const;

private:
    std::vector<Span> spans_;  ///< Sorted and disjoint.
};

}  // namespace sextant
