#include "sextant/analysis/advice/history.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "sextant/analysis/advice/rounding.hpp"

namespace sextant::analysis {
namespace {

using accounting::Run;
using accounting::State;

template <typename Number>
std::optional<double> positive_amount(accounting::Maybe<Number> value) {
    return value && *value > 0 ? std::optional(static_cast<double>(*value)) : std::nullopt;
}

/// --mem is per node, so it must fit the fullest.
std::optional<double> fullest_node_peak(const Run& run) {
    const bool peak_will_do =
        run.nodes.value_or(1) <= 1 && run.mem_source != accounting::MemorySource::max_rss;
    if (!run.mem_peak_bytes || peak_will_do) return positive_amount(run.mem_peak_bytes);
    double fullest = 0;
    for (const auto& node : run.jobstats()) fullest = std::max(fullest, node.mem_used_bytes.value_or(0));
    if (fullest > 0) return fullest;
    for (const auto& step : run.steps())
        fullest = std::max(fullest, node_memory_bound(run, step).value_or(0));
    return fullest > 0 ? fullest : *run.mem_peak_bytes;
}

bool may_have_several_tasks(const Run& run) {
    const auto uncounted = [](const accounting::Step& step) {
        return step.id.kind == StepId::Kind::numbered && !step.tasks;
    };
    return run.nodes.value_or(1) > 1 || run.tasks.value_or(1) > 1 ||
           (run.cpus.value_or(1) > 1 && std::ranges::any_of(run.steps(), uncounted));
}

/// How one resource is measured and asked for.
struct ResourceRule {
    std::string_view name;
    std::optional<State> killed_as;
    double margin;
    std::optional<double> (*needed)(const Run&);
    std::optional<double> (*requested)(const Run&);
    double (*multiplier)(const Run&);  ///< Turns an amount into resource-seconds.
    double (*round_up)(double);
};

ResourceRule time_rule(const HistoryQuery& query) {
    return {"time", State::timeout, query.thresholds.time_margin,
            [](const Run& run) { return run.time_needed_s(); },
            [](const Run& run) { return positive_amount(run.limit_s); },
            [](const Run& run) -> double { return run.cpus.value_or(1); },
            // A slow file system can add minutes to the shortest job.
            [](double seconds) { return round_up_time(std::max(seconds, 600.0)); }};
}

ResourceRule memory_rule(const HistoryQuery& query) {
    return {
        "memory",
        State::out_of_memory,
        query.thresholds.memory_margin,
        fullest_node_peak,
        [](const Run& run) {
            const auto total = positive_amount(run.mem_alloc_bytes);
            return total ? std::optional(*total / std::max(1, run.nodes.value_or(1))) : std::nullopt;
        },
        [](const Run& run) { return static_cast<double>(run.elapsed_s.value_or(0)) * run.nodes.value_or(1); },
        round_up_memory};
}

ResourceRule cpu_rule() {
    return {"cpus", std::nullopt, 1.0,
            [](const Run& run) -> std::optional<double> {
                constexpr int shortest_telling_run_s = 60;
                if (!run.cpu_s || !run.cpus || run.elapsed_s.value_or(0) < shortest_telling_run_s)
                    return std::nullopt;
                if (may_have_several_tasks(run)) return std::nullopt;
                return std::min<double>(*run.cpu_s / *run.elapsed_s, *run.cpus);
            },
            [](const Run& run) { return positive_amount(run.cpus); },
            [](const Run& run) -> double { return run.elapsed_s.value_or(0); },
            // One busy CPU and a little helper thread is still one; from five up, leave a fifth spare.
            [](double busy) { return std::max({1.0, std::ceil(busy - 0.05), std::floor(busy * 1.2)}); }};
}

/// What the runs so far say about one resource.
class ResourceHistory {
public:
    ResourceHistory(const ResourceRule& rule, const HistoryQuery& query) : rule_(rule), query_(query) {}

    void learn(const Run& run) {
        const auto needed = rule_.needed(run);
        const auto requested = rule_.requested(run);
        if (run.state == rule_.killed_as && (needed || requested)) {
            killed_at_ = std::max({killed_at_, needed.value_or(0), requested.value_or(0)});
        } else if (run.state == State::completed && needed) {
            most_needed_ = std::max(most_needed_, *needed);
            most_requested_.raise_to(requested.value_or(HUGE_VAL));
        } else {
            return;
        }
        ++runs_;
        latest_request_ = requested;
    }

    [[nodiscard]] Recommendation recommend() const {
        const double margin_after_kill = query_.thresholds.retry_factor;
        Recommendation advice{std::nullopt, runs_, false, latest_request_, {}};
        if (runs_ < query_.fewest_runs) return advice;
        // A request that has always been enough is not raised.
        double amount =
            std::min(rule_.round_up(most_needed_ * rule_.margin), most_requested_.value_or(HUGE_VAL));
        advice.is_lower_bound = killed_at_ > most_needed_;
        if (killed_at_ > 0) {
            amount =
                rule_.round_up(advice.is_lower_bound ? killed_at_ * std::max(margin_after_kill, rule_.margin)
                                                     : most_needed_ * rule_.margin);
        }
        advice.amount = amount;
        return advice;
    }

private:
    const ResourceRule& rule_;
    const HistoryQuery& query_;
    std::size_t runs_ = 0;
    double most_needed_ = 0;
    double killed_at_ = 0;
    accounting::Maybe<double> most_requested_;
    std::optional<double> latest_request_;
};

Recommendation recommend_for(const RecurringJob& job, const ResourceRule& rule, const HistoryQuery& query) {
    ResourceHistory history(rule, query);
    for (const Run* run : job.runs) history.learn(*run);
    Recommendation advice = history.recommend();
    for (const Run* run : job.runs) {
        const auto requested = rule.requested(*run);
        if (advice.amount && requested && run->state == State::completed) {
            advice.saved.add((*requested - *advice.amount) * rule.multiplier(*run));
        }
    }
    return advice;
}

void replay_job(const RecurringJob& job, const ResourceRule& rule, const HistoryQuery& query,
                Replay& replay) {
    std::vector<const Run*> by_submission = job.runs;
    std::stable_sort(by_submission.begin(), by_submission.end(), [](const Run* first, const Run* second) {
        return first->submit.value_or(0) < second->submit.value_or(0);
    });
    ResourceHistory history(rule, query);
    auto unseen = job.runs.begin();
    for (const Run* run : by_submission) {
        const auto needed = rule.needed(*run);
        if (run->state != State::completed || !needed) continue;
        ++replay.completed;
        if (!run->submit) continue;
        for (; unseen != job.runs.end() && (*unseen)->end.value_or(0) < *run->submit; ++unseen) {
            if ((*unseen)->end) history.learn(**unseen);
        }
        const auto amount = history.recommend().amount;
        if (!amount) continue;
        ++replay.advised;
        if (*needed > *amount) {
            ++replay.killed;
        } else if (const auto requested = rule.requested(*run)) {
            replay.reserved += {*amount * rule.multiplier(*run), *requested * rule.multiplier(*run)};
        }
    }
}

/// The length of the hash or UUID that the text starts with, else 0.
std::size_t leading_hash(std::string_view text) {
    constexpr std::size_t shortest_hash = 16;
    // Less is the end of a word, as in "job-20260101-120000".
    constexpr std::size_t shortest_first_piece = 8;
    const std::string_view token = text.substr(0, text.find_first_not_of("0123456789abcdef-"));
    return token.size() >= shortest_hash && token.find('-') >= shortest_first_piece ? token.size() : 0;
}

/// "fit_0042.sh" gives "fit_#.sh", and Nextflow's "nf-ALIGN_(sample_a)" gives "nf-ALIGN".
/// A hash or UUID counts as a number, and a number in the name of a Snakemake rule does not.
std::string without_running_numbers(std::string_view name) {
    constexpr std::string_view snakemake = "snakejob.";
    if (name.starts_with("nf-")) return std::string(name.substr(0, name.find("_(")));
    std::string pattern(name.substr(0, name.starts_with(snakemake) ? name.find('.', snakemake.size()) : 0));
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

}  // namespace

std::string_view HistoryAdvice::caution() const {
    if (!time.is_lower_bound) return memory.is_lower_bound ? "may need more memory" : "";
    return memory.is_lower_bound ? "may need more time and memory" : "may need more time";
}

std::vector<RecurringJob> find_recurring_jobs(std::span<const accounting::Job> jobs,
                                              const HistoryQuery& query) {
    std::map<std::vector<std::string>, RecurringJob> groups;
    std::vector<std::string> keys(query.group_by.size());
    for (const auto& job : jobs) {
        const Run& last = job.last();
        std::string name;
        for (std::size_t index = 0; index < keys.size(); ++index) {
            keys[index] = key_text(last, query.group_by[index]);
            if (query.group_by[index] != UsageKey::name) continue;
            name = without_running_numbers(keys[index]);
            // Without a name, only an array's own tasks are known to be alike.
            if (name.empty()) name = "job " + std::to_string(last.id.number);
            if (last.id.kind == accounting::JobId::Kind::het_part)
                name += " part " + std::to_string(last.id.index);
            keys[index] = name;
        }
        RecurringJob& group = groups[keys];
        group.name = std::move(name);
        std::copy_if(job.runs.begin(), job.runs.end(), std::back_inserter(group.runs),
                     [](const Run* run) { return run->started && !is_active(run->state); });
    }

    std::vector<RecurringJob> found;
    for (auto& [group_keys, group] : groups) {
        group.keys = group_keys;
        std::stable_sort(group.runs.begin(), group.runs.end(), [](const Run* first, const Run* second) {
            return first->end.value_or(0) < second->end.value_or(0);
        });
        found.push_back(std::move(group));
    }
    return found;
}

std::vector<HistoryAdvice> advise_from_history(const std::vector<RecurringJob>& jobs,
                                               const HistoryQuery& query) {
    std::vector<HistoryAdvice> all;
    for (const RecurringJob& job : jobs) {
        const HistoryAdvice advice{&job, recommend_for(job, time_rule(query), query),
                                   recommend_for(job, memory_rule(query), query),
                                   recommend_for(job, cpu_rule(), query)};
        if (advice.time.amount || advice.memory.amount || advice.cpus.amount) all.push_back(advice);
    }
    const auto saving = [](const HistoryAdvice& each) {
        return each.time.saved.value_or(0) + each.cpus.saved.value_or(0);
    };
    std::stable_sort(all.begin(), all.end(), [&](const HistoryAdvice& first, const HistoryAdvice& second) {
        return saving(first) > saving(second);
    });
    return all;
}

std::vector<Replay> replay_history(const std::vector<RecurringJob>& jobs, const HistoryQuery& query) {
    std::vector<Replay> replays;
    for (const ResourceRule& rule : {time_rule(query), memory_rule(query)}) {
        Replay& replay = replays.emplace_back();
        replay.resource = rule.name;
        for (const RecurringJob& job : jobs) replay_job(job, rule, query, replay);
    }
    return replays;
}

}  // namespace sextant::analysis
