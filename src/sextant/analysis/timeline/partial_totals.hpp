#pragma once

#include <vector>

#include "sextant/analysis/timeline/summary.hpp"
#include "sextant/base/time/span_set.hpp"

namespace sextant::profile {

/// Finds the totals that lack a part, because only some steps or nodes recorded their field.
class PartialTotals {
public:
    /// In order of step and node.
    void add(const SeriesRef& where, const Samples& samples);
    /// `summary` has the profile's steps, in its order.
    void mark(const Profile& profile, Summary& summary) const;

private:
    /// One step on one node.
    struct Stay {
        const Step* step = nullptr;
        const Node* node = nullptr;
        SpanSet::Span span;
        ByField<bool> recorded;
    };

    void mark_field(FieldId id, const Profile& profile, Summary& summary) const;

    std::vector<Stay> stays_;
    ByField<bool> shared_;
};

}  // namespace sextant::profile
