#pragma once

#include <cstddef>
#include <string_view>

#include "sextant/import/script/variables.hpp"

// The inside of the shell reader: expansion.cpp reads words, and shell.cpp joins them into commands.
namespace sextant::batch {

/// What a script shares with the scripts inside it.
struct ShellState {
    ShellVariables variables;
    ShellReading reading;
    int depth = 0;
    int open_branches = 0;  ///< Conditions, loops and functions around the command being read.
    std::size_t expanded_bytes = 0;
};

/// A place in shell text, from which words are read.
class WordReader {
public:
    WordReader(std::string_view text, std::size_t line, ShellState& state)
        : rest_(text), line_(line), state_(state) {}

    [[nodiscard]] std::string_view rest() const { return rest_; }
    [[nodiscard]] std::size_t line() const { return line_; }
    [[nodiscard]] ShellState& state() const { return state_; }
    std::string_view take(std::size_t length);
    bool skip(std::string_view start);
    /// What was read since `start` was the rest.
    [[nodiscard]] Quote since(std::string_view start, std::size_t line) const;

    /// Up to a blank or an operator. The items of "NAME=(a b)" are joined by blanks.
    ShellValue word();
    /// The rest, as a here-document is expanded.
    ShellValue document();
    /// After "((", up to and with its "))".
    ShellValue arithmetic_text();
    /// Works out an expression, which may assign, and notes it if it rests on Slurm's variables.
    ShellValue calculate(const ShellValue& expression, const Quote& source);

    /// False, with the rest of the text dropped, if the nesting is too deep. Pairs with leave().
    bool enter();
    void leave() { --state_.depth; }
    void give_up();

private:
    ShellValue read_until(std::string_view ends, bool in_quotes);
    ShellValue expansion();
    ShellValue variable(std::string_view name);
    ShellValue braced();
    ShellValue output_of(std::size_t first_command, Follows follows, const Quote& source);

    std::string_view rest_;
    std::size_t line_;
    ShellState& state_;
};

/// Reads commands to the end of the text, or if `nested` past the closing parenthesis. Returns what their
/// words follow.
Follows read_commands(WordReader& reader, bool nested);

}  // namespace sextant::batch
