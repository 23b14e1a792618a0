#include "sextant/base/time/span_set.hpp"

#include <algorithm>

namespace sextant {

void SpanSet::add(Span added) {
    const auto first = std::ranges::lower_bound(spans_, added.first, {}, &Span::second);
    auto last = first;
    for (; last != spans_.end() && last->first <= added.second; ++last) {
        added = {std::min(added.first, last->first), std::max(added.second, last->second)};
    }
    spans_.insert(spans_.erase(first, last), added);
}

std::vector<SpanSet::Span> SpanSet::missing(Span span) const {
    auto [from, to] = span;
    std::vector<Span> parts;
    for (auto held = std::ranges::lower_bound(spans_, from, {}, &Span::second);
         held != spans_.end() && held->first < to; ++held) {
        if (from < held->first) parts.emplace_back(from, held->first);
        from = held->second;
    }
    if (from < to) parts.emplace_back(from, to);
    return parts;
}

double SpanSet::ratio_missing(Span span) const {
    const auto [from, to] = span;
    auto held = std::ranges::lower_bound(spans_, from, {}, &Span::second);
    if (from == to) return held != spans_.end() && held->first <= from ? 0 : 1;
    double counted = 0;
    for (; held != spans_.end() && held->first < to; ++held)
        counted += std::min(to, held->second) - std::max(from, held->first);
    return 1 - counted / (to - from);
}

}  // namespace sextant
