#include "sextant/model/series_columns.hpp"

#include <algorithm>
#include <cmath>

namespace sextant::profile {

std::vector<const Label*> labels_in(std::span<const SeriesRef> series) {
    std::vector<const Label*> found;
    for (const SeriesRef& one : series) {
        for (const Label& label : one.series->labels) {
            if (std::ranges::none_of(found, [&](const Label* seen) { return seen->key == label.key; }))
                found.push_back(&label);
        }
    }
    return found;
}

table::Column label_column(const Label& example) {
    const bool is_text = std::holds_alternative<std::string>(example.value);
    return {std::string(example.key.name), is_text ? table::Type::text : table::Type::integer,
            table::Unit::none, std::string(example.key.meaning)};
}

table::Cell label_cell(const Series& series, const LabelKey& key) {
    const Label* label = series.label(key);
    if (label == nullptr) return {};
    if (const auto* text = std::get_if<std::string>(&label->value)) return std::string_view(*text);
    return std::get<std::int64_t>(label->value);
}

table::Type time_type(std::span<const SeriesRef> series) {
    const bool fine =
        std::ranges::any_of(series, [](const SeriesRef& one) { return one.series->has_fine_clock(); });
    return fine ? table::Type::real : table::Type::integer;
}

double seconds_between(FineInstant from, FineInstant to) {
    return std::round((to - from) * 1e6) / 1e6;
}

}  // namespace sextant::profile
