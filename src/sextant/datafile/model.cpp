#include "sextant/datafile/model.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace sextant::datafile {

Sizes& Sizes::operator+=(const Sizes& other) {
    datasets += other.datasets;
    logical_bytes += other.logical_bytes;
    stored_bytes += other.stored_bytes;
    return *this;
}

std::optional<double> Sizes::compression() const {
    if (stored_bytes == 0) return std::nullopt;
    return static_cast<double>(logical_bytes) / static_cast<double>(stored_bytes);
}

std::string Events::id_text(std::size_t event) const {
    return fmt::format("{}", fmt::join(std::span(ids).subspan(event * id_width, id_width), "/"));
}

std::string FileStats::group_path(std::size_t group) const {
    std::vector<std::string_view> names;
    for (; group != 0; group = groups[group].parent) names.push_back(groups[group].name);
    std::reverse(names.begin(), names.end());
    return fmt::format("/{}", fmt::join(names, "/"));
}

}  // namespace sextant::datafile
