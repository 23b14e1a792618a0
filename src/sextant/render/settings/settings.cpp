#include "sextant/render/settings/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "sextant/analysis/advice/rounding.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::render {
namespace {

using accounting::Engine;
using analysis::HistoryAdvice;

/// One setting of a rule or process, which several groups of jobs may share. It must suit them all.
class SharedSetting {
public:
    void add(const analysis::Recommendation& advice) {
        advised_ = advised_ || advice.changes_request();
        unknown_ = unknown_ || (!advice.amount && !advice.requested);
        amount_ = std::max(amount_, advice.amount.value_or(advice.requested.value_or(0)));
    }

    /// Nothing where the workflow's own value should stay.
    [[nodiscard]] std::optional<double> in_units_of(double unit) const {
        return advised_ && !unknown_ ? std::optional(std::ceil(amount_ / unit)) : std::nullopt;
    }

private:
    double amount_ = 0;
    bool advised_ = false;
    bool unknown_ = false;
};

/// Snakemake's Slurm executor ignores mem_mb beside any mem_mb_per_cpu but 0, even a profile's default.
class MemoryPerCpu {
public:
    void add(const analysis::RecurringJob& job) {
        for (const accounting::Run* run : job.runs) {
            // An extended benchmark lists every resource, but accounting seldom shows how memory was asked
            // for.
            const bool had_none =
                job.step.has_own_command || (run->engine == Engine::snakemake && run->mem_alloc_bytes);
            may_be_set_ = may_be_set_ || run->mem_per_cpu || !had_none;
            const double cpus = run->requested_cpus.value_or(run->cpus.value_or(0));
            fewest_cpus_ =
                std::min(fewest_cpus_, run->mem_per_cpu ? cpus / std::max(1, run->nodes.value_or(1)) : 0);
        }
    }

    /// What gives a job that much. Nothing if mem_mb does.
    [[nodiscard]] std::optional<double> to_get(double mem_mb, std::optional<double> new_cpus) const {
        if (!may_be_set_) return std::nullopt;
        const double cpus = std::min(fewest_cpus_, new_cpus.value_or(HUGE_VAL));
        return cpus > 0 ? std::ceil(mem_mb / cpus) : 0;
    }

private:
    bool may_be_set_ = false;
    double fewest_cpus_ = HUGE_VAL;  ///< 0 unless every run is known to have asked per CPU.
};

struct StepSettings {
    SharedSetting time;
    SharedSetting memory;
    SharedSetting cpus;
    MemoryPerCpu per_cpu;
};

/// Nextflow's selector is a pattern.
std::string selector_of(const analysis::WorkflowStep& step) {
    std::string selector;
    for (const char byte : step.name)
        selector += byte == '_' && step.colons_lost ? "[_:]" : std::string(1, byte);
    return selector;
}

std::map<std::string, StepSettings> step_settings(const std::vector<HistoryAdvice>& all, Engine engine,
                                                  Diagnostics& diagnostics) {
    std::map<std::string, StepSettings> steps;
    std::size_t others = 0;
    for (const auto& advice : all) {
        if (advice.job->step.engine != engine) {
            ++others;
            continue;
        }
        StepSettings& step = steps[selector_of(advice.job->step)];
        step.time.add(advice.time);
        step.memory.add(advice.memory);
        step.cpus.add(advice.cpus);
        step.per_cpu.add(*advice.job);
        if (const std::string caution = advice.caution(); !caution.empty())
            diagnostics.note(fmt::format("{}: {}", advice.job->step.name, caution));
    }
    if (others > 0) {
        diagnostics.note(fmt::format("left out {} not known by the name of a {}",
                                     count_of(others, "job group"),
                                     engine == Engine::nextflow ? "Nextflow process" : "Snakemake rule"));
    }
    return steps;
}

std::string directive_lines(const HistoryAdvice& advice, const accounting::Scheduler& scheduler) {
    using accounting::Request;
    std::vector<Request> requests;
    std::vector<std::string> notes;
    for (const auto& [of, one] :
         {std::pair(Request::Of::time, &advice.time), std::pair(Request::Of::memory, &advice.memory),
          std::pair(Request::Of::cpus, &advice.cpus)}) {
        if (!one->amount || !one->changes_request()) continue;
        // The CPUs of a task are multiplied by a number of tasks that the records do not show.
        if (of == Request::Of::cpus && !advice.one_task && *one->amount != 1) {
            notes.push_back(fmt::format("{:.0f} CPUs in all would do, in that time", *one->amount));
        } else {
            requests.push_back({of, *one->amount, "from " + count_of(one->runs, "run")});
        }
    }
    spell_requests(scheduler, *advice.job->runs.back(), requests, notes);
    std::string text;
    for (const Request& request : requests) {
        if (!text.ends_with(request.line + '\n')) text += request.line + '\n';
    }
    for (const std::string& note : notes) text += fmt::format("# {}\n", printable(note));
    return text;
}

}  // namespace

std::string script_settings(const std::vector<HistoryAdvice>& advice,
                            const accounting::Scheduler* scheduler) {
    std::string text;
    std::string_view caveat;
    for (const auto& each : advice) {
        const accounting::Scheduler& speller =
            scheduler != nullptr ? *scheduler : scheduler_of(*each.job->runs.back());
        text += text.empty() ? "#" : "\n#";
        for (const auto& key : each.job->keys) text += key.empty() ? "" : ' ' + printable(key);
        const std::string caution = each.caution();
        const std::string lines = directive_lines(each, speller);
        text += fmt::format(": from {}{}{}\n{}", count_of(each.runs(), "run"), caution.empty() ? "" : "; ",
                            caution, lines);
        if (lines.starts_with(speller.directive))
            caveat = speller.reworded("pasting", "\"sextant advise --script\" edits the script for you.");
    }
    return caveat.empty() ? text
                          : fmt::format("{}#\n# Each line replaces the script's own. {}\n", text, caveat);
}

// Snakemake 7 reads only lists here. Later releases also read mappings.
std::string snakemake_settings(const std::vector<HistoryAdvice>& advice, Diagnostics& diagnostics) {
    std::string resources;
    std::string threads;
    for (const auto& [name, step] : step_settings(advice, Engine::snakemake, diagnostics)) {
        if (const auto minutes = step.time.in_units_of(60))
            resources += fmt::format("  - {}:runtime={:.0f}\n", name, *minutes);
        if (const auto size = step.memory.in_units_of(mib)) {
            resources += fmt::format("  - {}:mem_mb={:.0f}\n", name, *size);
            if (const auto each = step.per_cpu.to_get(*size, step.cpus.in_units_of(1)))
                resources += fmt::format("  - {}:mem_mb_per_cpu={:.0f}\n", name, *each);
        }
        if (const auto cpus = step.cpus.in_units_of(1))
            threads += fmt::format("  - {}={:.0f}\n", name, *cpus);
    }
    return (resources.empty() ? "" : "set-resources:\n" + resources) +
           (threads.empty() ? "" : "set-threads:\n" + threads);
}

std::string nextflow_settings(const std::vector<HistoryAdvice>& advice, Diagnostics& diagnostics) {
    std::string text = "process {\n";
    for (const auto& [selector, step] : step_settings(advice, Engine::nextflow, diagnostics)) {
        std::string lines;
        if (const auto minutes = step.time.in_units_of(60))
            lines += fmt::format("        time = '{:.0f}m'\n", *minutes);
        if (const auto size = step.memory.in_units_of(mib))
            lines += fmt::format("        memory = '{:.0f} MB'\n", *size);
        if (const auto cpus = step.cpus.in_units_of(1))
            lines += fmt::format("        cpus = {:.0f}\n", *cpus);
        if (!lines.empty()) text += fmt::format("    withName: '{}' {{\n{}    }}\n", selector, lines);
    }
    return text + "}\n";
}

}  // namespace sextant::render
