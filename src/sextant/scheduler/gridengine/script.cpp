// #$ lines, as qsub reads them: wherever they stand, and with a later option in place of an earlier.

#include <algorithm>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/script/directives.hpp"
#include "sextant/scheduler/gridengine/gridengine.hpp"

namespace sextant::gridengine {
namespace {

using batch::Option, batch::Script;

constexpr std::array cpu_variables{"NSLOTS"};

Option option_at(const batch::DirectiveWord& word, std::string name, std::string title = {}) {
    return {.name = std::move(name),
            .value = word.text,
            .line = word.line,
            .begin = word.begin,
            .end = word.end,
            .title = std::move(title)};
}

/// Returns false for a resource of which it is not known what fewer slots would do to it.
bool add_resource(Script& script, const Option& list, std::string_view name, std::string_view value,
                  std::int64_t slots, const accounting::SiteSettings& settings) {
    const bool is_time = name == "h_rt" || name == "s_rt";
    const bool is_virtual = name == "h_vmem" || name == "s_vmem";
    if (!is_time && !is_virtual && !is_resident_memory(name, slots, settings)) return false;
    Option option = option_in_list(script, list, value,
                                   is_time      ? "time"
                                   : is_virtual ? "virtual-mem-per-cpu"
                                                : "mem-per-cpu");
    option.title = name;
    option.amount = (is_time ? parse_clock(value) : parse_size(value)).get();
    option.spell = is_time ? batch::spell_clock : accounting::spell_memory;
    if (const Option* other = script.find(option.name);
        other != nullptr && (other->title != name || !other->fixed_by.empty())) {
        option.fixed_by =
            other->title != name ? other->title + " must stay in step with it" : other->fixed_by;
        option.amount = std::min(option.amount, other->amount);
    }
    script.options.push_back(std::move(option));
    return true;
}

}  // namespace

Script parse_script(std::string_view text, std::string_view source,
                    const accounting::SiteSettings& settings) {
    Script script = batch::script_of(text);
    script.cpu_variables = cpu_variables;
    // A new line goes among the first directives, and never after one that stands in a here-document.
    const bool has_head = !read_directives(script, {"#$"}, 0, source).empty();
    const std::size_t after_head = script.after_directives;
    const std::vector<batch::DirectiveWord> words = read_directives(script, {"#$"}, SIZE_MAX, source);
    script.after_directives = after_head;

    std::vector<Option> lists;
    std::optional<Option> slots;
    bool is_soft = false;
    for (std::size_t at = 0; at + 1 < words.size(); ++at) {
        const std::string& flag = words[at].text;
        if (flag == "-soft" || flag == "-hard") is_soft = flag == "-soft";
        if (flag == "-N") script.options.push_back(option_at(words[at + 1], "job-name"));
        if (flag == "-l" && !is_soft) lists.push_back(option_at(words[at + 1], "resources"));
        if (flag != "-pe" || at + 2 == words.size()) continue;
        slots =
            option_at(words[at + 2],
                      keeps_to_one_host(words[at + 1].text, settings) ? "cpus-per-task" : "ntasks", "-pe");
    }
    const std::int64_t count = slots ? parse_integer(slots->value).value_or(0) : 1;
    bool knows_all = true;
    for (const Option& list : lists) {
        for_each_resource(list.value, [&](std::string_view name, std::string_view value) {
            knows_all &= add_resource(script, list, name, value, count, settings);
        });
    }
    if (slots && !knows_all) slots->fixed_by = "other resources may be counted per slot";
    if (count == 0) slots.value().fixed_by = "it is a range";
    for (Option& option : script.options) {
        if (option.name.ends_with("mem-per-cpu") && count != 1 &&
            (count == 0 || slots.value().name == "ntasks"))
            option.fixed_by = count == 0
                                  ? "the slots are a range"
                                  : "its slots may lie on several hosts; see " + std::string(one_host.name);
    }
    if (slots) script.options.push_back(*slots);
    if (has_head)
        script.additions.push_back(
            {.name = "time", .lead = "#$ -l h_rt=", .title = "h_rt", .spell = batch::spell_clock});
    return script;
}

}  // namespace sextant::gridengine
