#include "sextant/cli/parser.hpp"

// The only unit that includes CLI11, which is slow to compile.
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "sextant/base/error.hpp"

namespace sextant::cli {
namespace {

CLI::Option* add_to_parser(CLI::App& parser, const Flag& flag) {
    if (flag.kind == Flag::Kind::toggle) return parser.add_flag(flag.names)->disable_flag_override();
    if (flag.kind == Flag::Kind::positional)
        return parser.add_option("arguments")->expected(0, -1)->allow_extra_args();
    return parser.add_option(flag.names)->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

}  // namespace

bool parse_arguments(const Flags& flags, std::vector<std::string> arguments) {
    CLI::App parser;
    std::vector<CLI::Option*> options;
    options.reserve(flags.all().size());
    for (const Flag& flag : flags.all()) options.push_back(add_to_parser(parser, flag));
    try {
        std::ranges::reverse(arguments);  // CLI11 takes them from the back.
        parser.parse(arguments);
    } catch (const CLI::CallForHelp&) {
        return false;
    } catch (const CLI::ParseError& error) {
        throw UsageError(error.what());
    }
    for (std::size_t index = 0; index < options.size(); ++index) {
        const Flag& flag = flags.all()[index];
        try {
            for (const std::string& value : options[index]->results()) flag.take(value);
        } catch (const Error& error) {
            throw UsageError(flag.names.substr(flag.names.rfind(',') + 1) + ": " + error.what());
        }
    }
    return true;
}

}  // namespace sextant::cli
