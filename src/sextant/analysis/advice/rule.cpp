#include "sextant/analysis/advice/rule.hpp"

#include <algorithm>
#include <cmath>

#include "sextant/analysis/advice/rounding.hpp"
#include "sextant/analysis/figures/sampling.hpp"

namespace sextant::analysis {
namespace {

/// A cut that saves less is not worth an edit, or its risk.
constexpr double least_cut = 0.1;
constexpr double least_cut_of_cpus = 0.25;

/// Sets the amount, rounded up. It goes past the request only if that is `too_small`.
void settle(Recommendation& advice, const Estimate& estimate, bool too_small, double (*round_up)(double)) {
    const double request = advice.requested.value_or(HUGE_VAL);
    const double floor = std::min(estimate.floor, request);
    if (floor > estimate.amount()) advice.basis = Basis::floor;
    advice.enough = round_up(estimate.amount());
    const double wanted = std::max(estimate.amount(), floor);
    advice.amount = too_small && wanted > request ? round_up(wanted) : std::min(round_up(wanted), request);
    if (advice.amount == request) advice.basis = Basis::own_request;
}

void drop_trifling_cut(Recommendation& advice, double least) {
    if (!advice.amount || !advice.requested || *advice.amount >= *advice.requested) return;
    if (*advice.amount <= (1 - least) * *advice.requested) return;
    advice.amount = advice.requested;
    if (advice.basis != Basis::own_commands) advice.basis = Basis::own_request;
}

void withhold_cut(Recommendation& advice, Basis basis) {
    if (!advice.amount || !advice.requested || *advice.amount >= *advice.requested) return;
    advice.amount.reset();
    advice.basis = basis;
}

/// Takes back as much of a cut as goes below `floor`.
void keep_above(Recommendation& advice, double floor, double (*round_up)(double)) {
    if (!advice.amount || std::min(floor, advice.requested.value_or(HUGE_VAL)) <= *advice.amount) return;
    advice.amount = std::min(round_up(floor), advice.requested.value_or(HUGE_VAL));
    advice.basis = Basis::own_commands;
}

}  // namespace

Asked asked_by(const accounting::Run& run, const Need& need) {
    return {.time_s = need.time.limit,
            .mem_bytes = need.memory.limit,
            .cpus = need.cpu.usable,
            .nodes = static_cast<double>(std::max(1, run.nodes.value_or(1)))};
}

bool has_one_task(const accounting::Run& run, const Need& need) {
    if (!scheduler_of(run).books.has_steps) return true;
    // Several steps of one task each may have run side by side.
    const auto launched = [](const accounting::Step& step) { return step.id.is_launched(); };
    return need.cpu.ranks == 1 && std::ranges::count_if(run.steps(), launched) == 1;
}

std::string_view Recommendation::why_withheld() const {
    if (amount) return {};
    switch (basis) {
        case Basis::too_few_runs:
            return runs == 0 ? "no run measured it" : "too few runs measured it";
        case Basis::other_was_killed:
            return "a run was killed before it showed all that it needs";
        case Basis::larger_job:
            return "no run had as many CPUs on a node";
        case Basis::several_tasks:
            return "the job may have several tasks";
        case Basis::unknown_heap:
            return "a JVM grows to its heap limit, so -Xmx must fall first";
        default:
            return doubt.empty() ? "no run finished its work" : doubt;
    }
}

Estimate Evidence::estimate_time(const Asked& asked, const Thresholds& thresholds) const {
    Estimate time{.seen = time_,
                  .request = asked.time_s,
                  .cpus = std::max(1.0, asked.cpus.value_or(1)),
                  .need = std::max(time_.highest, time_.killed_at),
                  .margin = thresholds.time_margin - 1,
                  .spare = asked.cpus ? extra_time_on(*asked.cpus) : 0};
    // A run that failed may have hung first, so its time gets no margin.
    time.at_least = time_.unfinished;
    if (time_.has_open_kill()) time.floor = asked.time_s.value_or(0);
    adjust_time(time, without_);
    return time;
}

/// A job that now and then runs into its limit, and goes on, probably saves checkpoints.
bool Evidence::should_retry_time(const Asked& asked) const {
    const double limit = asked.time_s.value_or(time_.killed_at);
    const bool first_timeouts = limit == time_.killed_at && !time_.went_on_after_kill;
    const bool mostly_timeouts =
        limit <= time_.killed_at && 2 * limit > time_.killed_at && time_.kills >= time_.whole_runs;
    return time_.has_open_kill() && (first_timeouts || mostly_timeouts);
}

Recommendation Evidence::advise_time(const Asked& asked, const Thresholds& thresholds,
                                     std::size_t min_runs) const {
    Recommendation advice{.runs = time_.runs, .requested = asked.time_s, .doubt = time_doubt_};
    if (time_.runs < min_runs) return advice;
    advice.is_lower_bound = time_.has_open_kill();
    if (should_retry_time(asked)) {
        advice.basis = projected_s_ ? Basis::progress : Basis::retry;
        advice.amount = round_up_time(
            projected_s_ ? *projected_s_ * thresholds.time_margin
                         : time_.killed_at * std::max(thresholds.retry_factor, thresholds.time_margin));
        return advice;
    }
    advice.basis = time_.whole_runs == 0 ? Basis::no_whole_run : Basis::margin;
    if (time_.whole_runs == 0) return advice;

    // One name may stand for work of many sizes, so a request is trusted if it fits the shortest run well.
    constexpr double well_ratio = 1.1;
    const double shortage = time_.runs < convincing_runs
                                ? time_.surely_needed * thresholds.time_margin
                                : std::min(time_.surely_needed, well_ratio * time_.lowest);
    settle(advice, estimate_time(asked, thresholds), asked.time_s && *asked.time_s < shortage, round_up_time);
    keep_above(advice, asked.time_floor_s, round_up_time);
    drop_trifling_cut(advice, least_cut);
    return advice;
}

Estimate Evidence::estimate_memory(const Asked& asked, const Thresholds& thresholds) const {
    const double grown = max_samples_ < enough_samples ? grown_peak_ : 0;
    Estimate memory{.seen = memory_,
                    .request = asked.mem_bytes,
                    .need = std::max({grown, memory_.highest, memory_.unfinished, memory_.killed_at,
                                      memory_.surely_needed}),
                    .margin = thresholds.memory_margin - 1};
    adjust_memory(memory, without_);
    return memory;
}

/// What may have gone unseen: the limit that was enough, less a tenth of it for each sample. Runs of one job
/// are sampled at much the same points, so more runs are worth less than more samples.
double Evidence::unsampled_memory(double estimate) const {
    const double samples = max_samples_ * std::sqrt(static_cast<double>(memory_.whole_runs));
    const double enough = std::isfinite(memory_.max_limit) ? memory_.max_limit : 2 * estimate;
    return enough * (1 - (samples / enough_samples));
}

Recommendation Evidence::advise_memory(const Asked& asked, const Thresholds& thresholds,
                                       std::size_t min_runs) const {
    Recommendation advice{.runs = memory_.runs, .requested = asked.mem_bytes, .doubt = memory_doubt_};
    if (memory_.runs < min_runs) return advice;
    advice.is_lower_bound = memory_.has_open_kill();
    advice.basis = Basis::no_whole_run;
    if (!divided_memory_.empty()) {
        advice.doubt = divided_memory_;
        return advice;
    }
    if (advice.is_lower_bound) {
        advice.basis = Basis::retry;
        const double factor = std::max(thresholds.retry_factor, thresholds.memory_margin);
        settle(advice,
               {.seen = memory_, .need = memory_.killed_at * factor, .floor = asked.mem_bytes.value_or(0)},
               asked.mem_bytes <= memory_.killed_at * thresholds.memory_margin, round_up_memory);
        if (!advice.requested) keep_above(advice, asked.mem_floor_bytes, round_up_memory);
        return advice;
    }
    const double margin = memory_.runs < convincing_runs ? thresholds.memory_margin : 1;
    const bool too_small = asked.mem_bytes && *asked.mem_bytes < memory_.surely_needed * margin;
    if (max_samples_ < 1 && !too_small) return advice;

    advice.basis = Basis::margin;
    Estimate memory = estimate_memory(asked, thresholds);
    const double unsampled = unsampled_memory(memory.amount());
    memory.floor = std::max(memory.floor, unsampled);
    settle(advice, memory, too_small, round_up_memory);
    if (advice.basis == Basis::floor && memory.floor == unsampled) advice.basis = Basis::few_samples;
    keep_above(advice, asked.mem_floor_bytes, round_up_memory);
    drop_trifling_cut(advice, least_cut);
    // With no request to keep, any amount could be too little for the heap.
    if (ran_jvm_ && !asked.heap_is_known && advice.amount < asked.mem_bytes.value_or(HUGE_VAL)) {
        advice.amount.reset();
        advice.basis = Basis::unknown_heap;
    }
    if (asked.cpus && *asked.cpus / asked.nodes > max_node_cpus_) withhold_cut(advice, Basis::larger_job);
    return advice;
}

Recommendation Evidence::advise_cpus(const Asked& asked, std::size_t min_runs) const {
    Recommendation advice{.runs = several_tasks_ ? 0 : cpu_runs_, .requested = asked.cpus};
    if (several_tasks_ || !asked.may_lower_cpus) advice.basis = Basis::several_tasks;
    if (advice.basis == Basis::several_tasks) return advice;
    if (cpu_runs_ < std::max<std::size_t>(min_runs, 1) || !asked.cpus) {
        advice.doubt = asked.cpus ? cpu_doubt_ : "the count of its CPUs is not known";
        if (!advice.doubt.empty()) advice.basis = Basis::no_whole_run;
        return advice;
    }
    // One busy CPU and a little helper thread is still one; from five up, leave a fifth spare.
    const double enough = std::max({1.0, std::ceil(max_busy_ - 0.05), std::floor(max_busy_ * 1.2)});
    advice.amount = std::min(enough, *asked.cpus);
    advice.basis = enough < *asked.cpus ? Basis::margin : Basis::own_request;
    drop_trifling_cut(advice, least_cut_of_cpus);
    keep_above(advice, asked.cpus_floor, [](double cpus) { return std::ceil(cpus); });
    return advice;
}

Recommendations Evidence::advise(const Asked& asked, const Thresholds& thresholds,
                                 std::size_t min_runs) const {
    Recommendations advice{advise_time(asked, thresholds, min_runs),
                           advise_memory(asked, thresholds, min_runs), advise_cpus(asked, min_runs)};
    if (advice.memory.is_lower_bound) withhold_cut(advice.time, Basis::other_was_killed);
    if (advice.time.is_lower_bound) withhold_cut(advice.memory, Basis::other_was_killed);
    if (advice.memory.is_lower_bound || advice.time.is_lower_bound)
        withhold_cut(advice.cpus, Basis::other_was_killed);
    if (!advice.cpus.changes_request() || time_.whole_runs == 0) return advice;

    // CPUs are given back only as far as the time that it then takes still fits the limit.
    Asked fewer = asked;
    const double own_cpus = asked.cpus.value_or(1);
    const double limit = std::max(asked.time_s.value_or(HUGE_VAL), advice.time.amount.value_or(0));
    for (auto count = std::llround(advice.cpus.amount.value_or(own_cpus)); count < std::llround(own_cpus);
         count *= 2) {
        const auto cpus = static_cast<double>(count);
        fewer.cpus = cpus;
        if (extra_time_on(cpus) > 0 && estimate_time(fewer, thresholds).amount() > limit) continue;
        if (advice.cpus.amount != cpus) advice.cpus.basis = Basis::margin;
        advice.cpus.amount = cpus;
        advice.time = advise_time(fewer, thresholds, min_runs);
        return advice;
    }
    advice.cpus.amount = own_cpus;
    advice.cpus.basis = Basis::own_request;
    return advice;
}

}  // namespace sextant::analysis
