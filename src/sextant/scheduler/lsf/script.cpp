// #BSUB lines, as bsub reads them.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/values.hpp"
#include "sextant/import/script/directives.hpp"
#include "sextant/scheduler/lsf/job_name.hpp"
#include "sextant/scheduler/lsf/lsf.hpp"

namespace sextant::lsf {
namespace {

using batch::Option, batch::Script;

constexpr std::array cpu_variables{"LSB_DJOB_NUMPROC", "LSB_MAX_NUM_PROCESSORS"};

/// Each of bsub's options is a word of its own, as -We and -W are not the same.
std::vector<Option> options_in(const std::vector<batch::DirectiveWord>& words) {
    std::vector<Option> options;
    for (auto word = words.begin(); word != words.end(); ++word) {
        if (!word->text.starts_with('-')) continue;
        const bool has_value = word + 1 != words.end() && !word[1].text.starts_with('-');
        // But a value may follow one letter at once.
        const bool is_joined =
            word->text.size() > 2 && std::isdigit(static_cast<unsigned char>(word->text[2])) != 0;
        const batch::DirectiveWord& value = has_value && !is_joined ? word[1] : *word;
        const std::string name = is_joined ? word->text.substr(0, 2) : word->text;
        options.push_back({.name = name,
                           .value = value.text.substr(is_joined ? 2 : 0),
                           .line = value.line,
                           .begin = value.begin,
                           .end = value.end,
                           .lead = is_joined ? name : "",
                           .title = name});
    }
    return options;
}

/// "90" or "1:30". With "/host" it is scaled by that host's speed.
std::optional<double> parse_limit(std::string_view text) {
    const auto parts = split(text, ":");
    const Maybe<std::int64_t> hours = parts.size() == 2 ? accounting::parse_digits(parts.front()) : 0;
    const Maybe<std::int64_t> minutes = accounting::parse_digits(parts.back());
    if (parts.size() > 2 || !hours || !minutes) return std::nullopt;
    return (static_cast<double>(*hours) * 3600) + (static_cast<double>(*minutes) * 60);
}

/// The reservation and the limit change together, and only if they are the same.
void add_memory(Script& script, std::vector<Option> sizes, bool on_one_host,
                const accounting::SiteSettings& settings) {
    const double slots =
        std::max(option_count(script, "cpus-per-task"), option_count(script, "ntasks")).value_or(1);
    const std::string_view per = slots == 1 ? "host" : value_of(memory_per, settings);
    const Maybe<double> bytes = sizes.empty() ? Maybe<double>() : parse_size(sizes.front().value, settings);
    const bool are_alike = std::ranges::all_of(
        sizes, [&](const Option& size) { return parse_size(size.value, settings) == bytes; });
    // A bare number stays one, as older releases take no other.
    const bool is_bare =
        std::ranges::all_of(sizes, [](const Option& size) { return parse_real(size.value).has_value(); });
    const Maybe<double> unit = is_bare ? parse_size("1", settings) : Maybe<double>();
    for (Option& size : sizes) {
        size.name = per == "host" || per == "job" ? "mem" : "mem-per-cpu";
        size.amount = bytes.get();
        size.spell = [unit](double amount) {
            return unit ? fmt::format("{:.0f}", std::ceil(amount / *unit)) : spell_size(amount);
        };
        size.is_repeated = true;
        if (!are_alike) size.fixed_by = "-M and rusage differ";
        if (per == "job" && !on_one_host) size.fixed_by = "it is for all hosts together";
        if (per.empty()) size.fixed_by = fmt::format("the site has not set {}", memory_per.name);
        if (std::ranges::any_of(sizes, [](const Option& other) { return !other.fixed_by.empty(); }) &&
            size.fixed_by.empty())
            size.fixed_by = "-M and rusage cannot both be changed";
        script.options.push_back(size);
    }
}

}  // namespace

Script parse_script(std::string_view text, std::string_view source,
                    const accounting::SiteSettings& settings) {
    Script script = batch::script_of(text);
    script.cpu_variables = cpu_variables;
    const std::vector<Option> options = options_in(read_directives(script, {"#BSUB"}, 0, source));
    const bool on_one_host = std::ranges::any_of(options, [](const Option& option) {
        return option.name == "-R" && option.value.find("span[hosts=1]") != std::string::npos;
    });
    std::vector<Option> sizes;
    for (Option option : options) {
        if (option.name == "-M") sizes.push_back(option);
        if (const std::string_view size = option.name == "-R" ? reserved_in(option.value) : "";
            !size.empty()) {
            sizes.push_back(option_in_list(script, option, size, {}));
            sizes.back().title = "rusage[mem]";
        }
        if (option.name == "-x") add_implied(script, option, "exclusive", 1);
        if (option.name == "-n") {
            if (!parse_integer(option.value)) option.fixed_by = "it is a range";
            option.value.erase(0, option.value.find(',') + 1);
            add_renamed(script, option, on_one_host || option.value == "1" ? "cpus-per-task" : "ntasks");
        }
        if (option.name == "-J")
            add_renamed(script, {.value = std::string(own_name(option.value))}, "job-name");
        // A warning signal comes so long before the limit.
        if (option.name == "-wt") script.warning_s = parse_limit(option.value).value_or(0);
        if (option.name != "-W") continue;
        option.amount = parse_limit(option.value);
        option.spell = spell_limit;
        if (script.find("time") != nullptr) option.fixed_by = "the script gives it twice";
        add_renamed(script, option, "time");
    }
    add_memory(script, std::move(sizes), on_one_host, settings);
    if (!options.empty())
        script.additions.push_back(
            {.name = "time", .lead = "#BSUB -W ", .title = "-W", .spell = spell_limit});
    return script;
}

}  // namespace sextant::lsf
