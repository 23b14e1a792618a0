#include "recorder/options.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

namespace sextant::recorder {
namespace {

Count parse_ms(const std::string& name, const std::string& text, Count most_s) {
    char* end = nullptr;
    const double seconds = std::strtod(text.c_str(), &end);
    if (*end != '\0' || !(seconds >= 0.01 && seconds <= static_cast<double>(most_s)))
        throw std::invalid_argument(name + ": '" + text + "' is not a number of seconds from 0.01 to " +
                                    std::to_string(most_s));
    return std::llround(seconds * 1000);
}

pid_t parse_pid(const std::string& text) {
    const Count pid = leading_number(text).value_or(0);
    if (pid == 0 || pid > INT_MAX || std::to_string(pid) != text)
        throw std::invalid_argument("--pid: '" + text + "' is not a process id");
    return static_cast<pid_t>(pid);
}

std::string parse_job(const std::string& text) {
    if (!leading_number(text) || text.find_first_not_of("0123456789_+") != std::string::npos)
        throw std::invalid_argument("--job: '" + text + "' is not a job id such as 1234 or 1234_5");
    return text;
}

void check_subject(const Options& options) {
    const bool has_command = *options.command != nullptr;
    const std::array joins{options.pid != 0, !options.job.empty(), options.visits_node};
    const auto subjects = std::ranges::count(joins, true) + (options.steps ? 1 : 0) + (has_command ? 1 : 0);
    if (options.steps && has_command) throw std::invalid_argument("--steps takes no command");
    if (subjects > 1) throw std::invalid_argument("give only one of a command, --pid, --job and --steps");
    if (options.duration_ms && std::ranges::count(joins, true) == 0)
        throw std::invalid_argument("--for needs --pid or --job");
    if (subjects == 0) throw std::invalid_argument("give a command to record, after --");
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
            options.interval_ms = parse_ms(name, value(), 3600);
        } else if (name == "--for") {
            options.duration_ms = parse_ms(name, value(), 10'000'000);
        } else if (name == "--pid") {
            options.pid = parse_pid(value());
        } else if (name == "--job") {
            options.job = parse_job(value());
        } else if (word == "--this-node") {
            options.visits_node = true;
        } else if (word == "--steps") {
            options.steps = true;
        } else if (word == "-h" || word == "--help") {
            return {.help = true};
        } else {
            throw std::invalid_argument("unknown option " + word);
        }
    }
    options.command = arguments;
    check_subject(options);
    return options;
}

std::string absolute_folder(const Options& options) {
    const bool is_relative = !options.folder.empty() && !options.folder.starts_with('/');
    return is_relative ? read_link("/proc/self/cwd") + '/' + options.folder : options.folder;
}

std::string until_when(const Options& options) {
    if (!options.duration_ms) return "until it ends, or you press Ctrl-C";
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "for %.10g s", static_cast<double>(*options.duration_ms) / 1000);
    return text.data();
}

}  // namespace sextant::recorder
