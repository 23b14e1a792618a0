#include "recorder/program_name.hpp"

#include <algorithm>
#include <array>

namespace sextant::recorder {
namespace {

/// Any other argument may be a secret. So the search ends at an option that is not listed here, as its value
/// could pass for the script.
struct ScriptSyntax {
    std::string_view program;       ///< Without its version.
    std::string_view flags;         ///< The letters of options that take no value.
    std::string_view valued;        ///< Those of options that take one, joined or as the next argument.
    std::string_view names_script;  ///< An option whose value is the script.
    bool takes_operand = true;      ///< The first argument that is no option is the script.
};

constexpr std::array script_syntaxes{
    ScriptSyntax{"python", "bBdEiIOPqsSuvx", "WX", "-m"},
    ScriptSyntax{"pypy", "bBdEiIOPqsSuvx", "WX", "-m"},
    ScriptSyntax{"R", "q", "", "--file=", false},
    ScriptSyntax{"julia", "q", "tpOJL"},
    ScriptSyntax{"java", "", "", "-jar", false},
    ScriptSyntax{"perl", "wWTt", "I"},
    ScriptSyntax{"ruby", "w", "Ir"},
    ScriptSyntax{"node"},
    ScriptSyntax{"bash", "eluvxE", "oO"},
    ScriptSyntax{"sh", "eluvx", "o"},
    ScriptSyntax{"dash", "eluvx", "o"},
    ScriptSyntax{"zsh", "eluvx", "o"},
};

/// How many arguments an option takes up; nothing if that is not known.
MaybeCount width_of_option(std::string_view option, const ScriptSyntax& syntax) {
    if (option == "--args") return std::nullopt;
    if (!syntax.takes_operand || (option.starts_with("--") && option.find('=') != std::string_view::npos))
        return 1;
    const std::size_t at = option.find_first_not_of(syntax.flags, 1);
    if (at == std::string_view::npos) return option.size() > 1 ? MaybeCount(1) : std::nullopt;
    if (syntax.valued.find(option[at]) == std::string_view::npos) return std::nullopt;
    return at + 1 == option.size() ? 2 : 1;
}

std::string script_in(std::string_view line, const ScriptSyntax& syntax) {
    const auto take = [&] {
        const std::string_view argument = line.substr(0, line.find('\0'));
        line.remove_prefix(std::min(line.size(), argument.size() + 1));
        return argument;
    };
    for (take(); !line.empty();) {
        const std::string_view argument = take();
        if (!argument.starts_with('-') && syntax.takes_operand) return std::string(base_name(argument));
        if (!syntax.names_script.empty() && argument.starts_with(syntax.names_script)) {
            const std::string_view joined = argument.substr(syntax.names_script.size());
            return (syntax.names_script == "-m" ? "-m " : "") +
                   std::string(base_name(joined.empty() ? take() : joined));
        }
        const MaybeCount width = width_of_option(argument, syntax);
        if (!width) break;
        if (*width == 2) take();
    }
    return {};
}

const ScriptSyntax* syntax_of(std::string_view name) {
    const std::string_view plain = name.substr(0, name.find_first_of("0123456789"));
    const auto* syntax = std::ranges::find(script_syntaxes, plain, &ScriptSyntax::program);
    // Another program may be called "sh5util" or "node2vec", and its first argument is then its own.
    const bool has_only_version =
        name.find_first_not_of("0123456789.t", plain.size()) == std::string_view::npos;
    return syntax != script_syntaxes.end() && has_only_version ? syntax : nullptr;
}

}  // namespace

std::string script_of(std::string_view name, std::string_view command_line) {
    constexpr std::size_t longest_script = 80;
    const ScriptSyntax* syntax = syntax_of(name);
    return syntax != nullptr ? script_in(command_line, *syntax).substr(0, longest_script) : std::string();
}

std::optional<std::string> program_name(pid_t pid, const std::string& name) {
    if (name.size() >= 15) {
        const std::string program(base_name(read_link(proc_path(pid, "exe"))));
        return program.starts_with(name) ? program : name;
    }
    if (syntax_of(name) == nullptr) return name;
    const std::string line = read_text(proc_path(pid, "cmdline"));
    if (line.empty()) return std::nullopt;
    const std::string script = script_of(name, line);
    return script.empty() ? name : name + ' ' + script;
}

}  // namespace sextant::recorder
