#include "sextant/scheduler/slurm/sbatch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/time/instant.hpp"
#include "sextant/import/script/directives.hpp"
#include "sextant/model/request.hpp"

namespace sextant::slurm {
namespace {

using batch::DirectiveWord, batch::Option, batch::Script;

struct KnownOption {
    std::string_view name;
    std::string_view shortest;  ///< sbatch takes any start of a name that fits no other.
    char short_name = 0;
};

/// Those that take a value.
constexpr std::array known_options = std::to_array<KnownOption>({
    {"comment", "com"},
    {"cpus-per-gpu", "cpus-per-g"},
    {"cpus-per-task", "cpus-per-t", 'c'},
    {"error", "er", 'e'},
    {"gpus", "gpus", 'G'},
    {"gpus-per-node", "gpus-per-n"},
    {"gpus-per-task", "gpus-per-t"},
    {"gres", "gres"},
    {"job-name", "j", 'J'},
    {"mem", "mem"},
    {"mem-per-cpu", "mem-per-c"},
    {"mem-per-gpu", "mem-per-g"},
    {"nodes", "nodes", 'N'},
    {"ntasks", "ntasks", 'n'},
    {"ntasks-per-core", "ntasks-per-c"},
    {"ntasks-per-gpu", "ntasks-per-g"},
    {"ntasks-per-node", "ntasks-per-n"},
    {"ntasks-per-socket", "ntasks-per-s"},
    {"output", "ou", 'o'},
    {"signal", "sig"},
    {"tasks-per-node", "ta"},
    {"time", "time", 't'},
    {"time-min", "time-"},
    {"tres-per-task", "tres-p"},
});
constexpr std::string_view short_toggles = "hHOQsvVW";

/// The option that a word starts, and its value if that is in the same word.
struct OptionStart {
    std::string name;
    bool needs_value = false;
    std::optional<std::size_t> value_at;
};

OptionStart long_option(std::string_view word) {
    const std::size_t equals = word.find('=');
    const std::string_view name = word.substr(0, equals).substr(2);
    const auto known = std::ranges::find_if(known_options, [&](const KnownOption& each) {
        return each.name.starts_with(name) && name.starts_with(each.shortest);
    });
    const bool is_known = known != known_options.end();
    OptionStart start{std::string(is_known ? known->name : name), is_known};
    if (name.starts_with("exclus")) start.name = "exclusive";
    if (name.starts_with("ig")) start.name = "ignore-pbs";
    if (equals != std::string_view::npos) start.value_at = equals + 1;
    return start;
}

/// Toggles may come first: "-Ht30".
OptionStart short_option(std::string_view word) {
    const std::size_t position = word.find_first_not_of(short_toggles, 1);
    if (position == std::string_view::npos) return {std::string(word.substr(1))};
    const auto known = std::ranges::find(known_options, word[position], &KnownOption::short_name);
    OptionStart start{std::string(known != known_options.end() ? known->name : word.substr(position, 1)),
                      word[position] != 'k'};
    if (position + 1 < word.size()) start.value_at = position + 1;
    return start;
}

void add_options(const std::vector<DirectiveWord>& words, std::string_view source, Script& script) {
    for (std::size_t i = 0; i < words.size(); ++i) {
        const DirectiveWord& word = words[i];
        if (word.text == ":" || equal_ignoring_case(word.text, "hetjob") ||
            equal_ignoring_case(word.text, "packjob"))
            script.heterogeneous = true;
        // The value of an option that advice does not bear on.
        if (word.text.size() < 2 || word.text[0] != '-') continue;
        OptionStart start = word.text[1] == '-' ? long_option(word.text) : short_option(word.text);
        if (start.value_at || !start.needs_value) {
            const std::size_t value_at = start.value_at.value_or(word.text.size());
            script.options.push_back({std::move(start.name), word.text.substr(value_at), word.line,
                                      word.begin, word.end, word.text.substr(0, value_at)});
        } else if (++i < words.size()) {
            script.options.push_back(
                {std::move(start.name), words[i].text, words[i].line, words[i].begin, words[i].end});
        } else {
            throw Error(fmt::format("{}: line {}: {} lacks its value", source, word.line + 1, word.text));
        }
    }
}

/// "--tres-per-task=cpu=4" is another way to write "--cpus-per-task=4".
void add_cpus_in_tres(Script& script) {
    const Option* tres = script.find("tres-per-task");
    if (tres == nullptr) return;
    for (const std::string_view item : split(tres->value, ",")) {
        if (!item.starts_with("cpu=") && !item.starts_with("cpu:")) continue;
        Option cpus = option_in_list(script, *tres, item.substr(4), "cpus-per-task");
        if (script.find("cpus-per-task") != nullptr) cpus.fixed_by = "--tres-per-task repeats it";
        script.options.push_back(std::move(cpus));
        return;
    }
}

void describe_option(Option& option) {
    option.title = "--" + option.name;
    if (option.spell || (option.name != "time" && !option.name.starts_with("mem"))) return;
    const bool is_time = option.name == "time";
    option.amount = is_time ? batch::parse_time_s(option.value) : batch::parse_memory_bytes(option.value);
    option.spell = is_time ? spell_time : accounting::spell_memory;
}

void add_bounds_on_time(Script& script) {
    if (const Option* signal = script.find("signal")) {
        const auto parts = split(signal->value, "@");
        script.warning_s =
            static_cast<double>(parts.size() > 1 ? parse_integer(parts.back()).value_or(60) : 60);
    }
    if (const Option* shortest = script.find("time-min"))
        script.least_time_s = batch::parse_time_s(shortest->value).value_or(0);
}

/// sbatch's own variables override the script.
void add_environment(Script& script) {
    constexpr auto variables = std::to_array<std::pair<const char*, const char*>>({
        {"SBATCH_CPUS_PER_GPU", "cpus-per-gpu"},
        {"SBATCH_EXCLUSIVE", "exclusive"},
        {"SBATCH_GPUS", "gpus"},
        {"SBATCH_GPUS_PER_NODE", "gpus-per-node"},
        {"SBATCH_GPUS_PER_TASK", "gpus-per-task"},
        {"SBATCH_GRES", "gres"},
        {"SBATCH_JOB_NAME", "job-name"},
        {"SBATCH_MEM_PER_CPU", "mem-per-cpu"},
        {"SBATCH_MEM_PER_GPU", "mem-per-gpu"},
        {"SBATCH_MEM_PER_NODE", "mem"},
        {"SBATCH_SIGNAL", "signal"},
        {"SBATCH_TIMELIMIT", "time"},
    });
    for (const auto& [variable, name] : variables) {
        const char* value = std::getenv(variable);
        if (value == nullptr) continue;
        script.options.push_back({.name = name,
                                  .value = value,
                                  .fixed_by = fmt::format("{} is set, and overrides the script", variable)});
    }
}

}  // namespace

std::string spell_time(double seconds) {
    constexpr double day_s = seconds_per_day;
    const double whole = std::ceil(seconds);
    const auto clock = fmt::format("{:02.0f}:{:02.0f}:{:02.0f}", std::floor(std::fmod(whole, day_s) / 3600),
                                   std::floor(std::fmod(whole, 3600) / 60), std::fmod(whole, 60));
    return whole < day_s ? clock : fmt::format("{:.0f}-{}", std::floor(whole / day_s), clock);
}

batch::Script parse_sbatch(std::string_view text, std::string_view source) {
    if (!text.starts_with("#!"))
        throw Error(fmt::format("{}: line 1: not a batch script, which must start with #!", source));
    Script script = batch::script_of(text);
    add_options(read_directives(script, {"#SBATCH", "#SLURM"}, 0, source), source, script);
    add_cpus_in_tres(script);
    if (script.find("ignore-pbs") == nullptr && std::getenv("SBATCH_IGNORE_PBS") == nullptr)
        add_foreign_options(script, source);
    add_environment(script);
    for (const char* name : {"time", "mem", "mem-per-cpu", "mem-per-gpu", "cpus-per-task"})
        script.additions.push_back({.name = name, .lead = fmt::format("#SBATCH --{}=", name)});
    std::ranges::for_each(script.options, describe_option);
    std::ranges::for_each(script.additions, describe_option);
    add_bounds_on_time(script);
    return script;
}

}  // namespace sextant::slurm
