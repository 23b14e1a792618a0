#include "sextant/cli/help.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sextant/base/text/strings.hpp"
#include "sextant/cli/drop_ins.hpp"

namespace sextant::cli {
namespace {

constexpr std::size_t help_width = 80;

// A term, and its description wrapped in a column that starts at `indent`.
std::string help_entry(const std::string& term, std::string_view description, std::size_t indent) {
    std::string text;
    std::string line = "  " + term + ' ';
    for (const std::string_view word : split(description, " ")) {
        const bool term_too_long = text.empty() && line.back() == ' ' && line.size() >= indent;
        if (term_too_long || line.size() + 1 + word.size() > help_width) {
            text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
            line.clear();
        }
        line.resize(std::max(line.size() + 1, indent), ' ');
        line += word;
    }
    return text + line + '\n';
}

}  // namespace

std::string usage_line(const commands::CommandInfo& info, const commands::Flags& flags) {
    std::string line = fmt::format("sextant {} [options]", info.name);
    for (const commands::Flag& flag : flags.all()) {
        if (flag.kind == commands::Flag::Kind::positional) line += ' ' + flag.placeholder;
    }
    return line;
}

std::string spelling_of(const commands::Flag& flag) {
    if (flag.kind == commands::Flag::Kind::positional) return flag.placeholder;
    const std::string names = fmt::format("{}", fmt::join(split(flag.names, ","), ", "));
    return flag.placeholder.empty() ? names : names + ' ' + flag.placeholder;
}

std::string command_help(const commands::CommandInfo& info, const commands::Flags& flags) {
    constexpr std::size_t indent = 26;
    std::string text = fmt::format("{}\n\nUsage: {}\n\n", info.summary, usage_line(info, flags));
    for (const commands::Flag& flag : flags.all()) text += help_entry(spelling_of(flag), flag.help, indent);
    text += "\nExamples:\n";
    for (const std::string& example : info.examples) text += "  " + example + '\n';
    return text;
}

std::string program_help() {
    constexpr std::size_t indent = 12;
    std::string text =
        "Sextant says what a cluster job did, what went wrong and what to request next.\n\n"
        "Usage: sextant COMMAND [options] [INPUT...]\n\nCommands:\n";
    for (const auto& command : commands::all_commands())
        text += help_entry(command->info().name, command->info().summary, indent);
    text += "\nDrop-ins for older programs (a link of that name to sextant also works):\n";
    for (const DropIn& drop_in : all_drop_ins()) text += help_entry(drop_in.name, drop_in.summary, indent);
    return text +
           "\n'sextant COMMAND --help' gives flags and examples. See also 'sextant manual',\n"
           "'sextant completion bash|zsh' and 'sextant --version'.\n"
           "Exit status: 0 done, 1 failed, 2 wrong usage, 3 done but some input was skipped.\n";
}

}  // namespace sextant::cli
