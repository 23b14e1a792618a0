#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/model/batch_script.hpp"

// What the readers of all schedulers' directives share.
namespace sextant::batch {

struct DirectiveWord {
    std::string text;  ///< Without quotes and backslashes.
    std::size_t line = 0;
    std::size_t begin = 0;
    std::size_t end = 0;
};

/// With its lines, and nothing else.
Script script_of(std::string_view text);

/// Adds the words of a line, from `position` on. Throws Error, naming `source`, if a quote is left open.
void split_directive(const Script& script, std::size_t index, std::size_t position, std::string_view source,
                     std::vector<DirectiveWord>& words);

/// The words of the lines that start with one of the `directives`, of those that no more than
/// `most_commands` commands precede. Sets Script::after_directives, if there are any.
std::vector<DirectiveWord> read_directives(Script& script, std::initializer_list<std::string_view> directives,
                                           std::size_t most_commands, std::string_view source);

/// Options that are named by one letter. Those among the `toggles`, such as "hIV", take no value.
std::vector<Option> lettered_options(const std::vector<DirectiveWord>& words, std::string_view toggles);

/// The option `name`, whose `value` points into that of `list`, as "4" does into "cpu=4,gres/gpu=1".
Option option_in_list(const Script& script, const Option& list, std::string_view value, std::string name);

void add_renamed(Script& script, Option option, std::string name);
/// A count that follows from the line of `list`, and does not stand in it.
void add_implied(Script& script, const Option& list, std::string name, double count);

/// "36:00:00", rounded up to a minute.
std::string spell_clock(double seconds);

}  // namespace sextant::batch
