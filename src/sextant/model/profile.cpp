#include "sextant/model/profile.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace sextant::profile {

const Label* Series::label(const LabelKey& key) const {
    const auto found = std::ranges::find(labels, key, &Label::key);
    return found == labels.end() ? nullptr : &*found;
}

std::optional<std::int64_t> Series::rank() const {
    const Label* found = label(rank_label);
    return found == nullptr ? std::nullopt : std::optional(std::get<std::int64_t>(found->value));
}

bool Series::has_fine_clock() const {
    const auto clock = find_field(*fields, "epoch_s");
    return clock && (*fields)[*clock].is_real;
}

std::string describe(const SeriesRef& where) {
    std::string text = fmt::format("step {}, {}", where.step->id.name(), where.node->name);
    if (where.series->labels.empty()) return fmt::format("{}, {}", text, where.series->kind_name());
    for (const Label& label : where.series->labels)
        std::visit([&](const auto& value) { text += fmt::format(", {} {}", label.key.name, value); },
                   label.value);
    return text;
}

}  // namespace sextant::profile
