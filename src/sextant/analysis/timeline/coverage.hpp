#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "sextant/base/time/span_set.hpp"
#include "sextant/model/profile.hpp"

namespace sextant::profile {

/// When each field of each node or device has been counted. Steps that run side by side all record it.
class Coverage {
public:
    SpanSet& of(const SeriesRef& where, FieldId id) {
        return counted_[{where.node->name, id.index(), where.series->labels}];
    }

private:
    std::map<std::tuple<std::string, std::size_t, std::vector<Label>>, SpanSet> counted_;
};

}  // namespace sextant::profile
