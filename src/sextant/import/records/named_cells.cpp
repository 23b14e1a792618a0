#include "sextant/import/records/named_cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {

std::vector<std::string> split_cells(std::string_view line, std::string_view separator) {
    std::vector<std::string> cells;
    while (true) {
        std::size_t closing = line.starts_with('"') ? line.find('"', 1) : std::string_view::npos;
        while (closing != std::string_view::npos && line.substr(closing + 1).starts_with('"'))
            closing = line.find('"', closing + 2);
        const bool quoted = closing != std::string_view::npos &&
                            (closing + 1 == line.size() || line.substr(closing + 1).starts_with(separator));
        const std::size_t end = line.find(separator, quoted ? closing : 0);
        cells.emplace_back(quoted ? line.substr(1, closing - 1) : line.substr(0, end));
        if (end == std::string_view::npos) return cells;
        line.remove_prefix(end + separator.size());
    }
}

bool NamedCells::has(std::string_view name) const {
    return std::ranges::find(names, name) != names.end();
}

std::string_view NamedCells::operator[](std::string_view name) const {
    const auto column = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    const std::string_view cell = column < std::min(names.size(), cells.size()) ? trim(cells[column]) : "";
    return cell == "-" || cell == "NA" ? "" : cell;
}

Maybe<double> NamedCells::amount(std::string_view name,
                                 std::optional<double> (*parse)(std::string_view)) const {
    const std::string_view cell = (*this)[name];
    if (cell.empty()) return {};
    const std::optional<double> value = parse(cell);
    if (!value || *value < 0 || *value > max_amount)
        throw Error(fmt::format("{} cannot be '{}'", name, shorten(printable(cell), 40)));
    return *value;
}

Maybe<std::int32_t> whole_seconds(Maybe<double> seconds) {
    if (!seconds) return {};
    return narrow<std::int32_t>(Maybe(*seconds > 0 ? std::max(1.0, std::round(*seconds)) : 0.0));
}

bool SeenTasks::is_new(std::string task, std::uint32_t source) {
    return first_source_.emplace(std::move(task), source).first->second == source;
}

}  // namespace sextant::accounting
