#include "sextant/import/script/directives.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <utility>

#include "sextant/base/error.hpp"

namespace sextant::batch {

// An unquoted "#" starts a comment, even within a word.
void split_directive(const Script& script, std::size_t index, std::size_t position, std::string_view source,
                     std::vector<DirectiveWord>& words) {
    const auto is_blank = [](char byte) { return std::isspace(static_cast<unsigned char>(byte)) != 0; };
    const std::string_view line = script.lines[index];
    while (true) {
        while (position < line.size() && is_blank(line[position])) ++position;
        if (position == line.size() || line[position] == '#') return;
        DirectiveWord word{.line = index, .begin = position};
        char quote = 0;
        for (; position < line.size(); ++position) {
            const char byte = line[position];
            if (byte == '\\' && position + 1 < line.size() && line[position + 1] != '\n') {
                word.text += line[++position];
            } else if (quote != 0 && byte == quote) {
                quote = 0;
            } else if (quote == 0 && (byte == '"' || byte == '\'')) {
                quote = byte;
            } else if (quote == 0 && (byte == '#' || is_blank(byte))) {
                break;
            } else {
                word.text += byte;
            }
        }
        if (quote != 0) throw Error(fmt::format("{}: line {}: a quote is not closed", source, index + 1));
        word.end = position;
        words.push_back(std::move(word));
    }
}

Script script_of(std::string_view text) {
    Script script;
    while (!text.empty()) {
        const std::size_t length = std::min(text.find('\n'), text.size() - 1) + 1;
        script.lines.emplace_back(text.substr(0, length));
        text.remove_prefix(length);
    }
    return script;
}

std::vector<DirectiveWord> read_directives(Script& script, std::initializer_list<std::string_view> directives,
                                           std::size_t most_commands, std::string_view source) {
    std::vector<DirectiveWord> words;
    for (std::size_t index = 0, commands = 0; index < script.lines.size() && commands <= most_commands;
         ++index) {
        const std::string& line = script.lines[index];
        const std::size_t first = line.find_first_not_of(" \t\n\v\f\r");
        if (first != std::string::npos && line[first] != '#') ++commands;
        for (const std::string_view directive : directives) {
            if (!line.starts_with(directive)) continue;
            split_directive(script, index, directive.size(), source, words);
            script.after_directives = index + 1;
        }
    }
    return words;
}

std::vector<Option> lettered_options(const std::vector<DirectiveWord>& words, std::string_view toggles) {
    std::vector<Option> options;
    for (auto word = words.begin(); word != words.end(); ++word) {
        if (word->text.size() < 2 || word->text[0] != '-') continue;
        const std::string letter = word->text.substr(1, 1);
        const bool value_follows = word->text.size() == 2 && toggles.find(letter) == std::string_view::npos;
        if (value_follows && ++word == words.end()) break;
        const std::size_t value_at = value_follows ? 0 : 2;
        options.push_back({letter, word->text.substr(value_at), word->line, word->begin, word->end,
                           word->text.substr(0, value_at)});
    }
    return options;
}

void add_renamed(Script& script, Option option, std::string name) {
    option.name = std::move(name);
    script.options.push_back(std::move(option));
}

void add_implied(Script& script, const Option& list, std::string name, double count) {
    script.options.push_back({.name = std::move(name),
                              .value = fmt::format("{:.0f}", count),
                              .fixed_by = fmt::format("it follows from line {}", list.line + 1)});
}

std::string spell_clock(double seconds) {
    const double minutes = std::ceil(seconds / 60);
    return fmt::format("{:02.0f}:{:02.0f}:00", std::floor(minutes / 60), std::fmod(minutes, 60));
}

Option option_in_list(const Script& script, const Option& list, std::string_view value, std::string name) {
    Option option = list;
    option.name = std::move(name);
    option.value = value;
    option.lead.clear();
    const std::string_view word =
        std::string_view(script.lines[list.line]).substr(list.begin, list.end - list.begin);
    const std::size_t found = word.rfind(list.value);
    if (found == std::string_view::npos || word.find('\\') != std::string_view::npos) {
        option.fixed_by = fmt::format("line {} has quotes inside its value", list.line + 1);
    } else {
        option.begin = list.begin + found + static_cast<std::size_t>(value.data() - list.value.data());
        option.end = option.begin + value.size();
    }
    return option;
}

}  // namespace sextant::batch
