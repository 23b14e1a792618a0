#include "sextant/query/advise_script.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "sextant/analysis/advice/rounding.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/model/batch_script.hpp"
#include "sextant/query/script_fit.hpp"
#include "sextant/query/script_request.hpp"

namespace sextant::query {
namespace {

using analysis::Recommendation;
using analysis::Recommendations;
using analysis::RecurringJob;
using batch::Option;
using batch::Resource;
using batch::Script;

const RecurringJob* history_of(const std::string& name, const std::vector<RecurringJob>& jobs) {
    const std::string pattern = analysis::name_pattern(name);
    std::vector<const RecurringJob*> found;
    for (const RecurringJob& job : jobs) {
        if (job.name == pattern && !job.runs.empty()) found.push_back(&job);
    }
    if (found.size() <= 1) return found.empty() ? nullptr : found.front();
    const std::size_t groups = found.size();
    const std::string user = current_user_name();
    std::erase_if(found, [&](const RecurringJob* job) { return job->runs.back()->user.view() != user; });
    if (found.size() == 1) return found.front();
    throw UsageError(
        fmt::format("{} groups of jobs are named {}; choose one with --user or --group-by", groups, name));
}

class ScriptAdvisor {
public:
    ScriptAdvisor(const Script& script, const RecurringJob& job, const analysis::HistoryQuery& query,
                  Diagnostics& diagnostics)
        : script_(script),
          job_(job),
          query_(query),
          diagnostics_(diagnostics),
          any_completed_(has_completed_run(job)),
          request_(request_of(script, *job.runs.back())) {
        for (const accounting::Run* run : job_.runs) {
            const analysis::Need need = need_on_our_nodes(*run);
            evidence_.learn(*run, need);
            peak_bytes_ = std::max(peak_bytes_, need.memory.peak.value_or(0));
        }
    }

    std::vector<batch::OptionChange> advise() {
        if (const Recommendations advice = recommend();
            std::max(advice.time.runs, advice.memory.runs) < query_.min_runs) {
            diagnostics_.note(fmt::format("nothing is changed: {} has under {} to learn from; see --min-runs",
                                          job_.name, count_of(query_.min_runs, "run")));
            return {};
        }
        find_floors();
        const Recommendations advice = recommend();
        change_time(advice.time);
        change_memory(advice.memory, advice.cpus);
        if (advice.cpus.amount && advice.cpus.changes_request()) {
            change("cpus-per-task", fmt::format("{:.0f}", *advice.cpus.amount), advice.cpus, cpus_held_by_);
        } else if (!cpus_held_by_.empty()) {
            leave("cpus-per-task", cpus_held_by_);
        } else if (!advice.cpus.amount && advice.cpus.basis != analysis::Basis::several_tasks &&
                   advice.cpus.requested > 1.0 && script_.find("cpus-per-task") != nullptr) {
            leave("cpus-per-task", advice.cpus.why_withheld());
        }
        return std::move(changes_);
    }

private:
    [[nodiscard]] Recommendations recommend() const {
        return evidence_.advise(request_.asked, query_.thresholds, query_.min_runs);
    }

    /// Where memory goes with GPUs, or with the CPUs of many tasks, a run that had fewer on each node held
    /// less.
    [[nodiscard]] analysis::Need need_on_our_nodes(const accounting::Run& run) const {
        analysis::Need need = analysis::need_in_history(job_, run, any_completed_, query_.thresholds);
        double its_units = request_.memory_option == "mem-per-gpu" ? run.gpus.value_or(0) : 0;
        if (request_.memory_option == "mem-per-cpu" && !request_.one_task)
            its_units = need.cpu.usable.value_or(0);
        if (its_units <= 0) return need;
        const double scale =
            std::max(1.0, request_.memory_units * std::max(1, run.nodes.value_or(1)) / its_units);
        for (auto* bytes : {&need.memory.peak, &need.memory.at_most, &need.memory.limit}) {
            if (bytes->has_value()) *bytes = bytes->value_or(0) * scale;
        }
        return need;
    }

    /// CPUs come first, as time depends on them, and so may the memory that a program is given.
    void find_floors() {
        // They stand in for a request that is not known.
        constexpr double vast_bytes = 1024 * gib;
        constexpr double vast_s = 366 * seconds_per_day;
        analysis::Asked& asked = request_.asked;
        const auto keep = [](std::string& reason, const std::string& held_by) {
            if (reason.empty()) reason = held_by;
        };
        asked.heap_is_known = true;
        const Recommendations free = recommend();
        if (!request_.keep_time.empty() && free.time.amount > asked.time_s) asked.may_lower_cpus = false;
        batch::Allocation held{.cpus = std::max(request_.tasks_on_node, asked.cpus.value_or(1) / asked.nodes),
                               .memory_bytes = asked.mem_bytes.value_or(vast_bytes),
                               .time_s = asked.time_s.value_or(vast_s),
                               .tasks = request_.tasks_on_node,
                               .nodes = asked.nodes,
                               .gpus = request_.gpus_on_node,
                               .memory_option = request_.memory_option,
                               .cpu_variables = script_.cpu_variables};
        const batch::Allocation used{
            .cpus = free.cpus.amount.value_or(held.cpus),
            .memory_bytes =
                std::min(free.memory.amount.value_or(held.memory_bytes),
                         peak_bytes_ > 0 ? peak_bytes_ * query_.thresholds.memory_margin : HUGE_VAL),
            .time_s = free.time.amount.value_or(held.time_s)};
        const std::string text = fmt::format("{}", fmt::join(script_.lines, ""));
        const auto hold = [](const ScriptFit& fit, Resource resource, const Recommendation& advice,
                             std::string& held_by) {
            const ScriptFloor floor = advice.amount ? fit.floor_of(resource, *advice.amount) : ScriptFloor();
            held_by = fmt::format("{}", fmt::join(floor.reasons, ", and "));
            return floor.amount;
        };
        asked.cpus_floor = hold(ScriptFit(text, held, used), Resource::cpus, recommend().cpus, cpus_held_by_);

        const Recommendations on_its_cpus = recommend();
        held.cpus = on_its_cpus.cpus.amount.value_or(held.cpus);
        const ScriptFit fit(text, held, used);
        asked.heap_is_known = fit.sets_heap();
        asked.mem_floor_bytes = hold(fit, Resource::memory, on_its_cpus.memory, memory_held_by_);
        asked.time_floor_s = hold(fit, Resource::time, on_its_cpus.time, time_held_by_);
        if (!asked.mem_bytes) keep(request_.keep_memory, memory_held_by_);
        if (!asked.time_s) keep(request_.keep_time, time_held_by_);
    }

    void change_time(const Recommendation& time) {
        if (!request_.keep_time.empty()) return leave("time", request_.keep_time, time);
        if (!time.amount) return leave("time", time.why_withheld());
        double seconds = *time.amount;
        seconds = std::max(seconds + (std::ceil(script_.warning_s / 60) * 60), script_.least_time_s);
        if (time.amount > time.requested || seconds < time.requested) {
            change("time", script_.place_for("time")->spell(seconds), time, time_held_by_);
        } else if (!time_held_by_.empty()) {
            leave("time", time_held_by_);
        }
    }

    void change_memory(const Recommendation& memory, const Recommendation& cpus) {
        const std::string name = request_.memory_name();
        if (!request_.keep_memory.empty()) return leave(name, request_.keep_memory, memory);
        // On fewer CPUs, each must bring more memory.
        const bool on_fewer_cpus = request_.memory_option == "mem-per-cpu" && cpus.changes_request();
        if (!memory.changes_request() && !on_fewer_cpus) {
            const std::string_view reason = memory_held_by_.empty() ? memory.why_withheld() : memory_held_by_;
            if (!reason.empty()) leave(name, reason);
            return;
        }
        const auto node_bytes = memory.amount ? memory.amount : memory.requested;
        if (!node_bytes) return;
        const double units = on_fewer_cpus ? cpus.amount.value_or(1) : request_.memory_units;
        const auto spell = [&](double bytes) {
            return script_.place_for(name)->spell(std::ceil(bytes / units / mib) * mib);
        };
        if (memory_held_by_.empty() && memory.basis == analysis::Basis::floor && memory.enough < node_bytes) {
            memory_held_by_ = fmt::format("the next input may be larger; {} would do for these runs",
                                          spell(memory.enough.value_or(0)));
        }
        change(name, spell(*node_bytes), memory, memory_held_by_);
    }

    void change(const std::string& name, const std::string& value, const Recommendation& advice,
                const std::string& held_by) {
        const Option* old = script_.find(name);
        diagnostics_.note(
            fmt::format("{}: {} becomes {}, from {}{}{}{}", title_of(name),
                        old != nullptr ? old->value : "the default", value, count_of(advice.runs, "run"),
                        advice.is_lower_bound ? "; a run was killed at its limit, so it may need more" : "",
                        held_by.empty() ? "" : "; it goes no lower, as ", held_by));
        changes_.push_back({name, value});
    }

    void leave(std::string_view name, std::string_view reason) {
        diagnostics_.note(fmt::format("{} is left as it is: {}", title_of(name), reason));
    }

    /// Where the script is not the place to raise it, the user must.
    void leave(std::string_view name, std::string_view reason, const Recommendation& advice) {
        leave(name, reason);
        const Option* option = script_.place_for(name);
        const auto spell = [&](double amount) {
            if (name != "time") return accounting::spell_memory(amount);
            return option != nullptr ? option->spell(amount) : format_duration(amount);
        };
        if (advice.amount && advice.requested > 0.0 && advice.amount > advice.requested) {
            diagnostics_.warning(fmt::format("the job needs {}{}, but gets {}", spell(*advice.amount),
                                             name == "time" ? "" : " on each node",
                                             spell(advice.requested.value_or(0))));
        }
    }

    [[nodiscard]] std::string_view title_of(std::string_view name) const {
        const Option* option = script_.place_for(name);
        return option != nullptr ? std::string_view(option->title)
               : name == "time"  ? name
                                 : std::string_view("memory");
    }

    const Script& script_;
    const RecurringJob& job_;
    const analysis::HistoryQuery& query_;
    Diagnostics& diagnostics_;
    bool any_completed_;
    ScriptRequest request_;
    analysis::Evidence evidence_;
    double peak_bytes_ = 0;
    std::string cpus_held_by_;  ///< The settings that hold a cut back; likewise the next two.
    std::string memory_held_by_;
    std::string time_held_by_;
    std::vector<batch::OptionChange> changes_;
};

}  // namespace

std::string job_name_of(const Script& script, const std::string& path) {
    const Option* named = script.find("job-name");
    return named != nullptr ? named->value : path.substr(path.rfind('/') + 1);
}

std::vector<batch::OptionChange> advise_script(const Script& script, const std::string& path,
                                               const std::vector<RecurringJob>& jobs,
                                               const analysis::HistoryQuery& query,
                                               Diagnostics& diagnostics) {
    if (script.heterogeneous) {
        diagnostics.note(
            "nothing is changed in a heterogeneous job; --emit sbatch gives lines for each part");
        return {};
    }
    const std::string name = job_name_of(script, path);
    const RecurringJob* job = history_of(name, jobs);
    if (job == nullptr) {
        diagnostics.warning(fmt::format("nothing is changed: the records hold no ended job named {}", name));
        return {};
    }
    return ScriptAdvisor(script, *job, query, diagnostics).advise();
}

}  // namespace sextant::query
