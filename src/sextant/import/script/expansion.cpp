#include "sextant/import/script/expansion.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/script/arithmetic.hpp"
#include "sextant/import/script/programs.hpp"

namespace sextant::batch {
namespace {

constexpr std::string_view word_ends = " \t\r\n;&|<>()";

std::string operands_of(const ShellCommand& command) {
    std::string text;
    for (const ShellWord& word : std::span(command.words).subspan(1))
        text += (text.empty() ? "" : " ") + word.text;
    return text;
}

/// Applies "%PATTERN", "%%PATTERN", "#PATTERN" or "##PATTERN".
std::string trimmed(const std::string& text, const std::string& modifier) {
    constexpr std::size_t max_length = 256;
    if (text.size() + modifier.size() > max_length ||
        (text + modifier).find(unknown_text) != std::string::npos)
        return ShellValue::unknown().text;
    const bool longest = modifier.size() > 1 && modifier[1] == modifier[0];
    const std::string pattern = modifier.substr(longest ? 2 : 1);
    for (std::size_t tried = 0; tried <= text.size(); ++tried) {
        const std::size_t length = longest ? text.size() - tried : tried;
        const std::size_t start = modifier[0] == '#' ? 0 : text.size() - length;
        if (::fnmatch(pattern.c_str(), text.substr(start, length).c_str(), 0) == 0)
            return std::string(text).erase(start, length);
    }
    return text;
}

}  // namespace

std::string_view WordReader::take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<std::size_t>(std::ranges::count(taken, '\n'));
    return taken;
}

bool WordReader::skip(std::string_view start) {
    return rest_.starts_with(start) && !take(start.size()).empty();
}

Quote WordReader::since(std::string_view start, std::size_t line) const {
    constexpr std::size_t longest_quote = 120;
    return {line, std::string(start.substr(0, std::min(start.size() - rest_.size(), longest_quote)))};
}

bool WordReader::enter() {
    constexpr int max_depth = 64;
    if (state_.depth >= max_depth) give_up();
    if (state_.reading.too_large) rest_ = {};
    state_.depth += state_.reading.too_large ? 0 : 1;
    return !state_.reading.too_large;
}

void WordReader::give_up() {
    if (!state_.reading.too_large) state_.reading.too_large = Quote{line_};
    rest_ = {};
}

ShellValue WordReader::word() {
    ShellValue value = read_until(word_ends, false);
    if (!value.text.ends_with('=') || !skip("(")) return value;
    while (!rest_.empty() && !skip(")")) {
        if (rest_.starts_with('#')) take(rest_.find('\n'));
        value += read_until(word_ends, false);
        if (!rest_.starts_with(')') && !take(1).empty()) value.text += ' ';
    }
    return value;
}

ShellValue WordReader::document() {
    return read_until({}, true);
}

ShellValue WordReader::read_until(std::string_view ends, bool in_quotes) {
    ShellValue value;
    if (!enter()) return value;
    while (!rest_.empty() && ends.find(rest_.front()) == std::string_view::npos) {
        if (skip("\\\n") || skip("\\\r\n")) continue;
        if (rest_.starts_with('$') || rest_.starts_with('`')) {
            value += expansion();
        } else if (!in_quotes && skip("'")) {
            value.text += take(rest_.find('\''));
            take(1);
        } else if (!in_quotes && skip("\"")) {
            value += read_until("\"", true);
            take(1);
        } else {
            skip("\\");
            value.text += take(1);
        }
    }
    leave();
    return value;
}

ShellValue WordReader::expansion() {
    const std::string_view start = rest_;
    const std::size_t line = line_;
    const std::size_t first_command = state_.reading.commands.size();
    if (skip("$((")) {
        const ShellValue expression = arithmetic_text();
        return calculate(expression, since(start, line));
    }
    if (skip("$[")) {
        const ShellValue expression = read_until("]", false);
        take(1);
        return calculate(expression, since(start, line));
    }
    if (skip("$(")) {
        const Follows follows = read_commands(*this, true);
        return output_of(first_command, follows, since(start, line));
    }
    if (skip("`")) {
        WordReader inner(take(rest_.find('`')), line, state_);
        take(1);
        return output_of(first_command, read_commands(inner, false), since(start, line));
    }
    if (skip("${")) return braced();
    take(1);
    if (const std::size_t length = name_length(rest_); length > 0) return variable(take(length));
    if (rest_.substr(0, 1).find_first_of("0123456789@*#?!$") != 0) return {"$"};
    take(1);
    return ShellValue::unknown();
}

ShellValue WordReader::variable(std::string_view name) {
    constexpr std::size_t max_expanded_bytes = std::size_t{4} << 20U;
    ShellValue value = state_.variables.get(name);
    state_.reading.follows |= value.follows;
    state_.expanded_bytes += value.text.size();
    if (state_.expanded_bytes > max_expanded_bytes) give_up();
    return value;
}

ShellValue WordReader::braced() {
    const std::string_view name = take(name_length(rest_));
    if (name.empty()) take(rest_.find_first_not_of("0123456789"));
    if (!skip("[@]")) skip("[*]");
    const bool is_set = state_.variables.find(name) != nullptr;
    ShellValue value = variable(name);
    skip(":");
    const ShellValue modifier = read_until("}", false);
    take(1);
    if (modifier.text.empty() || modifier.text.starts_with('?')) return value;
    if (modifier.text.find_first_of("%#") == 0 && !name.empty())
        return {trimmed(value.text, modifier.text), value.follows};
    if (!modifier.text.starts_with('-') && !modifier.text.starts_with('='))
        return {ShellValue::unknown().text, value.follows};
    // A fixed default says little, as it is there to be overridden.
    if (is_set ? value.text.empty() : modifier.follows.any())
        value = {modifier.text.substr(1), modifier.follows};
    if (modifier.text.starts_with('=')) state_.variables.set(name, value, true);
    return value;
}

ShellValue WordReader::arithmetic_text() {
    ShellValue text;
    for (int open = 0; !rest_.empty();) {
        text += read_until("()", false);
        if (open == 0 && rest_.starts_with(')')) break;
        open += rest_.starts_with('(') ? 1 : -1;
        text.text += take(1);
    }
    if (skip(")")) skip(")");
    return text;
}

ShellValue WordReader::calculate(const ShellValue& expression, const Quote& source) {
    std::string formula(trim(expression.text));
    const std::string target = formula.substr(0, name_length(formula));
    const std::string after(trim(std::string_view(formula).substr(target.size())));
    const bool steps = after == "++" || after == "--";
    const bool updates = after.find_first_of("+-*/") == 0 && after.find('=') == 1;
    const bool sets = after.starts_with('=') && !after.starts_with("==");
    if (steps || updates) formula = fmt::format("{}{}({})", target, after[0], steps ? "1" : after.substr(2));
    if (sets) formula = after.substr(1);

    Follows follows = expression.follows;
    const std::optional<double> number = evaluate_arithmetic(formula, [&](std::string_view name) {
        const ShellValue value = variable(name);
        follows |= value.follows;
        return value.text.empty() ? 0 : parse_real(value.text);
    });
    if (follows.any()) state_.reading.calculations.push_back({number, follows, source});
    ShellValue result{number ? fmt::format("{}", *number) : ShellValue::unknown().text, follows};
    if (steps || updates || sets) state_.variables.set(target, result, state_.open_branches == 0);
    return result;
}

/// Known only for the few commands with which scripts count.
ShellValue WordReader::output_of(std::size_t first_command, Follows follows, const Quote& source) {
    const auto commands = std::span(state_.reading.commands).subspan(first_command);
    if (commands.empty() || commands.back().words.empty()) return ShellValue::unknown();
    const ShellCommand& last = commands.back();
    const std::string_view program = program_name(last.words.front().text);
    const std::string operands = operands_of(last);
    if (program == "nproc" && operands.empty()) return variable("SLURM_CPUS_ON_NODE");
    constexpr const char* clock_variable = "EPOCHSECONDS";
    if (program == "date" && operands == "+%s") return variable(clock_variable);
    if (program == "echo") return {operands, follows};
    if (program == "expr") return calculate({operands, follows}, source);
    if (program == "bc" && !last.input.empty()) return calculate({last.input.front().text, follows}, source);
    if (const ShellCommand& first = commands.front();
        program == "bc" && !first.words.empty() && first.words.front().text == "echo")
        return calculate({operands_of(first), follows}, source);
    const bool calculates = is_one_of(program, "bc dc *awk printf") ||
                            (is_one_of(program, "python* perl Rscript") && operands.starts_with('-'));
    return calculates ? calculate({ShellValue::unknown().text, follows}, source) : ShellValue::unknown();
}

}  // namespace sextant::batch
