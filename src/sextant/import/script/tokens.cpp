#include "sextant/import/script/tokens.hpp"

#include <algorithm>
#include <string>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/script/arithmetic.hpp"

namespace sextant::batch {
namespace {

void add_tokens(Tokens& tokens, const ShellWord& word) {
    constexpr std::string_view gaps = " \t\r\n,;(){}'\"";
    if (word.text.find_first_of(gaps) == std::string::npos) {
        if (!word.text.empty()) tokens.push_back(word);
        return;
    }
    const std::size_t first = tokens.size();
    std::size_t line = word.source.line;
    for (std::string_view rest = word.text; !rest.empty();) {
        const std::string_view gap = rest.substr(0, rest.find_first_not_of(gaps));
        rest.remove_prefix(gap.size());
        line += static_cast<std::size_t>(std::ranges::count(gap, '\n'));
        const bool is_comment = rest.starts_with('#');
        const std::string_view piece =
            rest.substr(0, is_comment ? rest.find('\n') : rest.find_first_of(gaps));
        rest.remove_prefix(piece.size());
        if (piece.empty() || is_comment) continue;
        const bool is_argument = gap == "(" && parse_integer(piece);
        if (tokens.size() > first && !piece.starts_with('-') &&
            (is_argument || piece.starts_with('=') || tokens.back().text.ends_with('='))) {
            tokens.back().text.append(is_argument ? "=" : "").append(piece);
            tokens.back().source.text.append(gap).append(piece).append(is_argument ? ")" : "");
        } else {
            tokens.push_back({std::string(piece), {line, std::string(piece)}});
        }
    }
    for (ShellWord& token : std::span(tokens).subspan(first)) {
        if (token.text.find(unknown_text) == std::string::npos) continue;
        if (!word.source.text.empty()) token.source.text = word.source.text;
        std::ranges::replace(token.source.text, unknown_text, '?');
    }
}

}  // namespace

Tokens tokens_of(std::span<const ShellWord> words) {
    Tokens tokens;
    for (const ShellWord& word : words) add_tokens(tokens, word);
    return tokens;
}

std::string_view sole_variable(std::string_view source) {
    const std::size_t start = source.find_first_not_of("\"${");
    if (start == std::string_view::npos || source.find('$') > start) return {};
    source.remove_prefix(start);
    const std::size_t length = name_length(source);
    return source.find_first_not_of("}\"", length) == std::string_view::npos ? source.substr(0, length) : "";
}

}  // namespace sextant::batch
