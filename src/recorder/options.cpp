#include "recorder/options.hpp"

#include <cmath>
#include <cstdlib>
#include <stdexcept>

namespace sextant::recorder {
namespace {

Count parse_interval(const std::string& text) {
    char* end = nullptr;
    const double seconds = std::strtod(text.c_str(), &end);
    if (*end != '\0' || !(seconds >= 0.01 && seconds <= 3600))
        throw std::invalid_argument("--interval: '" + text +
                                    "' is not a number of seconds from 0.01 to 3600");
    return std::llround(seconds * 1000);
}

}  // namespace

Options parse_options(char** arguments) {
    Options options;
    while (*arguments != nullptr && **arguments == '-') {
        const std::string word = *arguments++;
        if (word == "--") break;
        const bool is_long = word.starts_with("--");
        const std::string name = word.substr(0, is_long ? word.find('=') : 2);
        const auto value = [&] {
            std::string text;
            if (word.size() > name.size()) {
                text = word.substr(name.size() + (is_long ? 1 : 0));
            } else if (*arguments != nullptr && std::string_view(*arguments) != "--") {
                text = *arguments++;
            }
            if (text.empty()) throw std::invalid_argument(name + " needs a value");
            return text;
        };
        if (name == "-o" || name == "--output") {
            options.folder = value();
        } else if (name == "--interval") {
            options.interval_ms = parse_interval(value());
        } else if (word == "--steps") {
            options.steps = true;
        } else if (word == "-h" || word == "--help") {
            return {.help = true};
        } else {
            throw std::invalid_argument("unknown option " + word);
        }
    }
    options.command = arguments;
    if (options.steps && *arguments != nullptr) throw std::invalid_argument("--steps takes no command");
    if (!options.steps && *arguments == nullptr)
        throw std::invalid_argument("give a command to record, after --");
    return options;
}

}  // namespace sextant::recorder
