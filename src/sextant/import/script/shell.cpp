#include "sextant/import/script/shell.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <span>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/script/arithmetic.hpp"
#include "sextant/import/script/expansion.hpp"
#include "sextant/import/script/programs.hpp"

namespace sextant::batch {
namespace {

constexpr std::string_view shell_names = "sh bash dash ksh zsh csh tcsh";
constexpr std::size_t until_waited_for = std::numeric_limits<std::size_t>::max();

bool has_program(const ShellCommand& command, std::string_view names) {
    return std::ranges::any_of(
        command.words, [&](const ShellWord& word) { return is_one_of(program_name(word.text), names); });
}

/// Joins words into commands, and follows which of them run side by side.
class CommandReader {
public:
    explicit CommandReader(WordReader& reader)
        : reader_(reader), state_(reader.state()), commands_(state_.reading.commands) {}

    Follows read(bool nested) {
        const int outer_branches = state_.open_branches;
        start_pipeline();
        while (!reader_.rest().empty()) {
            if (nested && blocks_.empty() && reader_.skip(")")) break;
            if (!read_operator() && !read_redirection()) read_word();
        }
        end_pipeline();
        state_.open_branches = outer_branches;
        return follows_;
    }

private:
    /// Where a pipeline, which may hold whole blocks, began.
    struct Start {
        std::size_t command = 0;
        std::size_t step = 0;
    };
    struct Block {
        std::string opener;
        Start pipeline;
        std::string function;
    };
    struct PendingDocument {
        std::string end;
        bool expands = false;
        std::size_t command = until_waited_for;  ///< Set when its command ends.
    };

    bool read_operator() {
        const std::string_view start = reader_.rest();
        const std::size_t line = reader_.line();
        if (reader_.skip(" ") || reader_.skip("\t") || reader_.skip("\r") || reader_.skip("\\\n"))
            return true;
        if (start.starts_with('#')) {
            reader_.take(start.find('\n'));
        } else if (reader_.skip("\n")) {
            if (!awaits_command_) end_list();
            read_documents();
        } else if (reader_.skip(";")) {
            end_list();
        } else if (reader_.skip("&&") || reader_.skip("||")) {
            end_pipeline();
            state_.open_branches += std::exchange(conditional_, true) ? 0 : 1;
            awaits_command_ = true;
        } else if (reader_.skip("|&") || reader_.skip("|")) {
            command_.piped = true;
            end_command();
            awaits_command_ = true;
        } else if (!start.starts_with("&>") && reader_.skip("&")) {
            end_command();
            send_to_background();
            end_list();
        } else if (reader_.skip("((")) {
            const ShellValue expression = reader_.arithmetic_text();
            // A mere test gives no program an amount.
            if (assigns(expression.text)) reader_.calculate(expression, reader_.since(start, line));
        } else if (reader_.skip("()")) {
            if (!command_.words.empty()) function_ = command_.words.back().text;
            command_ = {};
        } else if (reader_.skip("(")) {
            end_command();
            open_block("(");
        } else if (reader_.skip(")")) {
            if (!blocks_.empty() && blocks_.back().opener == "(") close_block();
            command_ = {};  // Otherwise its words were a pattern of "case".
        } else {
            return false;
        }
        return true;
    }

    static bool assigns(std::string_view expression) {
        expression = trim(expression);
        expression = trim(expression.substr(name_length(expression)));
        if (expression.find(';') != std::string_view::npos) return false;
        if (expression == "++" || expression == "--") return true;
        if (expression.find_first_of("+-*/") == 0) expression.remove_prefix(1);
        return expression.starts_with('=') && !expression.starts_with("==");
    }

    bool read_redirection() {
        const std::string_view start = reader_.rest();
        const std::size_t sign = start.find_first_not_of("0123456789&");
        if (sign == std::string_view::npos || (start[sign] != '<' && start[sign] != '>')) return false;
        const std::string_view descriptor = reader_.take(sign);
        const std::string_view kind = reader_.take(reader_.rest().find_first_not_of("<>&|"));
        if (reader_.skip("(")) {
            follows_ |= read_commands(reader_, true);
            return true;
        }
        if (kind == "<<") reader_.skip("-");
        reader_.take(reader_.rest().find_first_not_of(" \t"));
        const ShellWord target = next_word().first;
        if (kind == "<<") {
            documents_.push_back({target.text, target.text == target.source.text});
        } else if (kind == "<<<") {
            command_.input.push_back(target);
        } else if ((kind == ">" || kind == ">>") && descriptor != "2") {
            command_.output = target.source;
        }
        return true;
    }

    std::pair<ShellWord, Follows> next_word() {
        const std::string_view start = reader_.rest();
        const std::size_t line = reader_.line();
        ShellValue value = reader_.word();
        follows_ |= value.follows;
        return {{std::move(value.text), reader_.since(start, line)}, value.follows};
    }

    void read_word() {
        auto [word, follows] = next_word();
        awaits_command_ = false;
        if (command_.words.empty() && read_keyword(word.source.text)) return;
        const std::string_view first = command_.words.empty() ? "" : std::string_view(command_.words[0].text);
        const std::size_t name = name_length(word.text);
        const std::string_view after = std::string_view(word.text).substr(name);
        const bool declares = is_one_of(first, "export declare typeset local readonly set");
        if (first == "let" || (declares && after.starts_with('=') && has_program(command_, "-i"))) {
            reader_.calculate({word.text, follows}, word.source);
        } else if (first == "setenv" && command_.words.size() == 2) {
            const ShellWord& variable = command_.words[1];
            assign(
                {variable.text + '=' + word.text, {word.source.line, variable.text + ' ' + word.source.text}},
                follows);
        } else if (name > 0 && (after.starts_with('=') || after.starts_with("+=")) &&
                   (command_.words.empty() || declares)) {
            assign(std::move(word), follows);
        } else if (first == "export" && state_.variables.find(word.text) != nullptr) {
            command_.assignments.push_back(
                {word.text + '=' + state_.variables.get(word.text).text, word.source});
        } else if (first == "function" && word.source.text == "{") {
            function_ = std::exchange(command_, {}).words.back().text;
            open_block("{");
        } else {
            if (first == "read" && after.empty())
                state_.variables.set(word.text, ShellValue::unknown(), true);
            if (first == "for" && command_.words.size() >= 3) add_loop_values({word.text, follows});
            command_.words.push_back(std::move(word));
        }
    }

    bool read_keyword(const std::string& word) {
        if (is_one_of(word, "if case for select while until {")) open_block(word);
        if (is_one_of(word, "fi esac done }")) close_block();
        return is_one_of(word, "if then elif else fi esac while until do done { } !");
    }

    void assign(ShellWord word, Follows follows) {
        const std::size_t equals = word.text.find('=');
        const std::string name = word.text.substr(0, name_length(word.text));
        ShellValue value{word.text.substr(equals + 1), follows};
        if (equals > 0 && word.text[equals - 1] == '+') {
            // A blank keeps the items of an array apart.
            value.text.insert(0, word.source.text.find("+=(") == name.size() ? " " : "");
            if (const ShellValue* held = state_.variables.find(name)) value = ShellValue(*held) += value;
        }
        state_.expanded_bytes += value.text.size();
        state_.variables.set(name, std::move(value), state_.open_branches == 0);
        command_.assignments.push_back(std::move(word));
    }

    void add_loop_values(const ShellValue& values) {
        bool is_first = command_.words.size() == 3;
        for (const std::string_view value : split(values.text, " ")) {
            const bool is_pattern = value.find_first_of("{*?") != std::string_view::npos;
            state_.variables.set(
                command_.words[1].text,
                is_pattern ? ShellValue::unknown() : ShellValue{std::string(value), values.follows},
                std::exchange(is_first, false));
        }
    }

    void open_block(const std::string& opener) {
        constexpr std::size_t max_blocks = 64;
        if (blocks_.size() == max_blocks) return reader_.give_up();
        blocks_.push_back({opener, pipeline_, std::exchange(function_, {})});
        ++state_.open_branches;
        start_pipeline();
    }

    void close_block() {
        end_pipeline();
        if (blocks_.empty()) return;
        pipeline_ = blocks_.back().pipeline;
        if (const std::string& name = blocks_.back().function; !name.empty())
            functions_[name] = {pipeline_.command, commands_.size()};
        blocks_.pop_back();
        --state_.open_branches;
    }

    void end_command() {
        ShellCommand command = std::exchange(command_, {});
        if (command.words.empty() && command.assignments.empty() && command.input.empty()) return;
        const std::string first = command.words.empty() ? "" : command.words.front().text;
        command.exports = !first.empty() && (!is_one_of(first, "declare typeset local readonly set") ||
                                             has_program(command, "-x -gx"));
        command.first_step = pipeline_.step;
        if (first == "wait" && command.words.size() == 1) end_background();
        const std::vector<ShellWord> scripts = take_scripts(command);
        const std::size_t index = commands_.size();
        for (auto document = documents_.rbegin();
             document != documents_.rend() && document->command == until_waited_for; ++document)
            document->command = index;
        in_pipeline_.push_back(index);
        commands_.push_back(std::move(command));
        for (const ShellWord& script : scripts) read_script_of(index, script);
    }

    /// The words that are themselves run by a shell.
    static std::vector<ShellWord> take_scripts(ShellCommand& command) {
        std::vector<ShellWord> scripts;
        std::vector<ShellWord> words;
        bool in_shell = false;
        bool runs_text = false;
        for (ShellWord& word : command.words) {
            const bool is_script = runs_text && word.text.find_first_of(" \n") != std::string::npos;
            runs_text = runs_text || (in_shell && word.text.starts_with('-') && word.text.ends_with('c')) ||
                        is_one_of(program_name(word.text), "eval parallel ssh");
            in_shell = in_shell || is_one_of(program_name(word.text), shell_names);
            (is_script ? scripts : words).push_back(std::move(word));
        }
        command.words = std::move(words);
        return scripts;
    }

    void read_script_of(std::size_t launcher, const ShellWord& script) {
        const std::size_t first = commands_.size();
        WordReader inner(script.text, script.source.line, state_);
        ++state_.open_branches;
        follows_ |= read_commands(inner, false);
        --state_.open_branches;
        for (ShellCommand& command : std::span(commands_).subspan(first))
            command.launched_by = command.launched_by.value_or(launcher);
    }

    void read_documents() {
        for (const PendingDocument& document : std::exchange(documents_, {})) {
            ShellWord body{.source = {reader_.line()}};
            while (!reader_.rest().empty()) {
                const std::string_view line = reader_.take(reader_.rest().find('\n'));
                reader_.take(1);
                if (trim(line) == document.end) break;
                body.text.append(line).append("\n");
            }
            if (document.expands) body.text = WordReader(body.text, body.source.line, state_).document().text;
            if (document.command >= commands_.size() || has_program(commands_[document.command], "sbatch"))
                continue;
            ShellCommand& command = commands_[document.command];
            if (has_program(command, shell_names) || body.text.starts_with("#!/bin/") ||
                is_one_of(command.output.text, "*.sh *.sh\"")) {
                read_script_of(document.command, body);
            } else {
                command.input.push_back(std::move(body));
            }
        }
    }

    void send_to_background() {
        const bool in_loop = std::ranges::any_of(
            blocks_, [](const Block& block) { return is_one_of(block.opener, "for while until"); });
        for (std::size_t index = pipeline_.command; index < commands_.size(); ++index) {
            ShellCommand& command = commands_[index];
            command.many_at_once = command.many_at_once || in_loop;
            command.last_step = until_waited_for;
            background_.push_back(index);
            // The commands of a function are listed once, however often it is called.
            const auto function = functions_.extract(command.words.empty() ? "" : command.words[0].text);
            if (function.empty()) continue;
            for (std::size_t inner = function.mapped().first; inner < function.mapped().second; ++inner)
                commands_[inner].many_at_once = true;
        }
    }

    void end_background() {
        for (const std::size_t index : std::exchange(background_, {}))
            commands_[index].last_step = state_.reading.steps;
    }

    void end_pipeline() {
        end_command();
        for (const std::size_t index : std::exchange(in_pipeline_, {}))
            commands_[index].last_step = std::max(commands_[index].last_step, state_.reading.steps);
        ++state_.reading.steps;
        start_pipeline();
    }

    void start_pipeline() { pipeline_ = {commands_.size(), state_.reading.steps}; }

    void end_list() {
        end_pipeline();
        state_.open_branches -= std::exchange(conditional_, false) ? 1 : 0;
    }

    WordReader& reader_;
    ShellState& state_;
    std::vector<ShellCommand>& commands_;
    ShellCommand command_;
    Start pipeline_;
    std::vector<std::size_t> in_pipeline_;
    std::vector<std::size_t> background_;
    std::vector<Block> blocks_;
    std::vector<PendingDocument> documents_;
    std::string function_;  ///< Whose body the next block is.
    std::map<std::string, std::pair<std::size_t, std::size_t>> functions_;
    bool conditional_ = false;     ///< After "&&" or "||".
    bool awaits_command_ = false;  ///< After those or "|", where a line's end ends nothing.
    Follows follows_;
};

}  // namespace

Follows read_commands(WordReader& reader, bool nested) {
    if (!reader.enter()) return {};
    const Follows follows = CommandReader(reader).read(nested);
    reader.leave();
    return follows;
}

ShellReading read_shell(std::string_view script, const Allocation& allocation) {
    const auto interpreter = split(trim(script.substr(0, script.find('\n'))), " ");
    const bool is_shell = std::ranges::any_of(
        interpreter, [](std::string_view word) { return is_one_of(program_name(word), shell_names); });
    ShellState state{ShellVariables(allocation)};
    WordReader reader(script, 1, state);
    if (is_shell) {
        read_commands(reader, false);
    } else {
        state.reading.commands.push_back({.input = {{std::string(script), {1}}}});
    }
    for (ShellCommand& command : state.reading.commands)
        command.last_step = std::min(command.last_step, state.reading.steps);
    return std::move(state.reading);
}

}  // namespace sextant::batch
