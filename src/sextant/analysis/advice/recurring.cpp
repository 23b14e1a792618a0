#include "sextant/analysis/advice/recurring.hpp"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <map>

#include "sextant/analysis/figures/judge.hpp"

namespace sextant::analysis {
namespace {

using accounting::Engine;
using accounting::Run;

/// The length of the hash or UUID that the text starts with, else 0.
std::size_t leading_hash(std::string_view text) {
    constexpr std::size_t shortest_hash = 16;
    // Less is the end of a word, as in "job-20260101-120000".
    constexpr std::size_t shortest_first_piece = 8;
    const std::string_view token = text.substr(0, text.find_first_not_of("0123456789abcdef-"));
    return token.size() >= shortest_hash && token.find('-') >= shortest_first_piece ? token.size() : 0;
}

/// Of letters, digits and the characters of `extra`.
bool is_word(std::string_view text, std::string_view extra) {
    return !text.empty() && std::ranges::all_of(text, [&](unsigned char byte) {
        return std::isalnum(byte) != 0 || extra.find(static_cast<char>(byte)) != std::string_view::npos;
    });
}

/// From "snakejob.RULE.7.sh", or "snakejob_RULE_7" with Snakemake 7's --slurm. Empty for any other name.
std::string_view rule_in_name(std::string_view name) {
    constexpr std::string_view prefix = "snakejob";
    if (!name.starts_with(prefix) || name.size() <= prefix.size() + 1) return {};
    const char separator = name[prefix.size()];
    name.remove_prefix(prefix.size() + 1);
    if (separator == '.') return name.substr(0, name.find('.'));
    return separator == '_' ? name.substr(0, name.rfind('_')) : "";
}

WorkflowStep workflow_step(const Run& run) {
    const std::string_view name = run.name.view();
    WorkflowStep step{run.engine, std::string(name)};
    if (run.engine != Engine::none) {
        // A record of the engine's own has the name as it is.
    } else if (const std::string_view rule = rule_in_comment(run); !rule.empty()) {
        step = {Engine::snakemake, std::string(rule)};
    } else if (!rule_in_name(name).empty()) {
        step = {Engine::snakemake, std::string(rule_in_name(name))};
        step.has_own_command = name.starts_with("snakejob.");
    } else if (name.starts_with("nf-")) {
        step = {Engine::nextflow, std::string(name.substr(3, name.find("_(") - 3)), true};
    }
    const bool can_be_named = is_word(step.name, step.engine == Engine::nextflow ? "_:" : "_");
    return step.engine != Engine::none && can_be_named ? step : WorkflowStep();
}

std::string group_name(const Run& run) {
    if (run.engine != Engine::none) return std::string(run.name.view());
    if (const std::string_view rule = rule_in_comment(run); !rule.empty()) return std::string(rule);
    std::string name = name_pattern(run.name.view());
    // Without a name, only an array's own tasks are known to be alike.
    if (name.empty()) name = "job " + std::to_string(run.id.number);
    if (run.id.kind == accounting::JobId::Kind::het_part) name += " part " + std::to_string(run.id.index);
    return name;
}

}  // namespace

Need RecurringJob::need_of(const Run& run) const {
    const auto found = failures_in_output.find(&run);
    return found == failures_in_output.end() ? analysis::need_of(run) : judge_run(run, found->second).need;
}

std::string_view rule_in_comment(const Run& run) {
    constexpr std::string_view prefix = "rule_";
    std::string_view rule = run.comment();
    if (rule.starts_with(prefix)) {
        rule = rule.substr(prefix.size());
        rule = rule.substr(0, rule.find("_wildcards_"));
    } else if (run.name.view().empty() || leading_hash(run.name.view()) != run.name.view().size()) {
        return {};
    }
    return is_word(rule, "_") ? rule : "";
}

std::string name_pattern(std::string_view name) {
    if (name.starts_with("nf-")) return std::string(name.substr(0, name.find("_(")));
    const std::string_view rule = rule_in_name(name);
    std::string pattern(name.data(), rule.empty() ? name.data() : rule.data() + rule.size());
    for (name.remove_prefix(pattern.size()); !name.empty();) {
        const std::size_t hash = leading_hash(name);
        if (hash == 0 && (name.front() < '0' || name.front() > '9')) {
            pattern += name.front();
        } else if (!pattern.ends_with('#')) {
            pattern += '#';
        }
        name.remove_prefix(std::max<std::size_t>(hash, 1));
    }
    return pattern;
}

std::vector<RecurringJob> find_recurring_jobs(std::span<const accounting::Job> jobs,
                                              std::span<const UsageKey> group_by) {
    std::map<std::tuple<std::vector<std::string>, Engine, std::uint8_t>, RecurringJob> groups;
    std::vector<std::string> keys(group_by.size());
    for (const auto& job : jobs) {
        const Run& last = job.last();
        std::string name;
        WorkflowStep step;
        for (std::size_t index = 0; index < keys.size(); ++index) {
            keys[index] = key_text(last, group_by[index]);
            if (group_by[index] != UsageKey::name) continue;
            name = keys[index] = group_name(last);
            step = workflow_step(last);
        }
        RecurringJob& group = groups[{keys, step.engine, last.scheduler}];
        group.name = std::move(name);
        group.step = std::move(step);
        std::ranges::copy_if(job.runs, std::back_inserter(group.runs),
                             [](const Run* run) { return run->started && !is_active(run->state); });
    }

    std::vector<RecurringJob> found;
    for (auto& [identity, group] : groups) {
        group.keys = std::get<0>(identity);
        std::ranges::stable_sort(group.runs, {}, [](const Run* run) { return run->end.value_or(0); });
        found.push_back(std::move(group));
    }
    return found;
}

}  // namespace sextant::analysis
