#include "sextant/import/records/lines.hpp"

#include <algorithm>

namespace sextant::accounting {

std::string_view take_line(std::string_view& text) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    while (line.ends_with('\r')) line.remove_suffix(1);
    return line;
}

bool is_prompt(std::string_view line) {
    const std::size_t sign = line.find_first_of("$#%>");
    if (sign == std::string_view::npos || (sign + 1 < line.size() && line[sign + 1] != ' ')) return false;
    const std::string_view before = line.substr(0, sign);
    const bool is_record = !before.empty() && before[0] >= '0' && before[0] <= '9';
    return !is_record && before.find_first_of("|=,;\t") == std::string_view::npos &&
           std::ranges::count(before, ' ') <= 3;
}

}  // namespace sextant::accounting
