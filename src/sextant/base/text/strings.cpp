#include "sextant/base/text/strings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "sextant/base/text/units.hpp"

namespace sextant {
namespace {

char lower_ascii(char character) {
    return character >= 'A' && character <= 'Z' ? static_cast<char>(character - 'A' + 'a') : character;
}

bool is_ascii_digit(char character) {
    return character >= '0' && character <= '9';
}

// Removes the leading digits from `text` and returns them without leading zeros.
std::string_view take_digits(std::string_view& text) {
    std::size_t end = 0;
    while (end < text.size() && is_ascii_digit(text[end])) ++end;
    std::string_view digits = text.substr(0, end);
    text.remove_prefix(end);
    digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size()));
    return digits;
}

template <typename Number>
std::optional<Number> parse_whole_text(std::string_view text) {
    Number value{};
    const char* end = text.data() + text.size();
    const auto result = std::from_chars(text.data(), end, value);
    if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
    return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separator) {
    std::vector<std::string_view> pieces;
    for (std::size_t at = 0; !separator.empty() && (at = text.find(separator)) != std::string_view::npos;) {
        pieces.push_back(text.substr(0, at));
        text.remove_prefix(at + separator.size());
    }
    pieces.push_back(text);
    return pieces;
}

void append_items(std::vector<std::string>& items, std::string_view list) {
    for (const std::string_view item : split(list, ",")) {
        if (!trim(item).empty()) items.emplace_back(trim(item));
    }
}

std::string with_plain_blanks(std::string text) {
    constexpr std::string_view no_break_space = "\xc2\xa0";
    if (text.find(no_break_space) == std::string::npos) return text;
    return fmt::to_string(fmt::join(split(text, no_break_space), " "));
}

std::string to_lower(std::string_view text) {
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(), lower_ascii);
    return lower;
}

bool equal_ignoring_case(std::string_view first, std::string_view second) {
    return std::ranges::equal(first, second, {}, lower_ascii, lower_ascii);
}

bool natural_less(std::string_view first, std::string_view second) {
    // Paths share long starts. The comparison begins at the number, if any, in which they part.
    auto same = static_cast<std::size_t>(
        std::mismatch(first.begin(), first.end(), second.begin(), second.end()).first - first.begin());
    while (same > 0 && is_ascii_digit(first[same - 1])) --same;
    std::string_view left = first.substr(same);
    std::string_view right = second.substr(same);
    while (!left.empty() && !right.empty()) {
        if (is_ascii_digit(left.front()) && is_ascii_digit(right.front())) {
            const std::string_view left_digits = take_digits(left);
            const std::string_view right_digits = take_digits(right);
            if (left_digits.size() != right_digits.size()) return left_digits.size() < right_digits.size();
            if (left_digits != right_digits) return left_digits < right_digits;
        } else if (left.front() != right.front()) {
            return left.substr(0, 1) < right.substr(0, 1);
        } else {
            left.remove_prefix(1);
            right.remove_prefix(1);
        }
    }
    return left.empty() && right.empty() ? first < second : left.empty();
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
    return parse_whole_text<std::int64_t>(text);
}

std::optional<double> parse_real(std::string_view text) {
    const auto value = parse_whole_text<double>(text);
    return value && std::isfinite(*value) ? value : std::nullopt;
}

std::string count_of(std::uint64_t count, std::string_view singular) {
    return format_count(count) + ' ' + std::string(singular) + (count == 1 ? "" : "s");
}

}  // namespace sextant
