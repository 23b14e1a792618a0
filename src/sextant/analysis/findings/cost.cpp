#include "sextant/analysis/findings/cost.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "sextant/analysis/usage/usage.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

bool are_of_a_kind(const Finding& one, const Finding& other) {
    return one.rule == other.rule && stake_of(one) == stake_of(other);
}

/// A step that runs beside others holds up only its share of the job.
double steps_beside(const JobReport& report, const Finding& finding) {
    if (!finding.step || !finding.from_s || !finding.to_s) return 1;
    const double middle = (*finding.from_s + *finding.to_s) / 2;
    const auto count = std::ranges::count_if(report.step_timelines(), [&](const StepTimeline& step) {
        return step.launched() && step.span.from <= middle && middle < step.span.to;
    });
    return std::max(1.0, static_cast<double>(count));
}

Cost cost_of_time(const JobReport& report, double seconds) {
    const auto held = [&](std::optional<double> count) {
        return count ? std::optional(*count * seconds) : std::nullopt;
    };
    return {seconds, held(report.need.cpu.usable), held(report.last_run.gpus)};
}

void say_cost(Finding& last, std::span<const Finding> findings, bool beside_others) {
    std::size_t count = 0;
    for (const Finding& finding : findings) {
        if (!are_of_a_kind(finding, last)) continue;
        if (finding.waiting_cpu_s) return;  // It has named its price.
        ++count;
    }
    if (const std::string cost = describe_cost(cost_of_kind(findings, last)); !cost.empty()) {
        const char* scope = beside_others ? " on top of the other findings" : count > 1 ? " in all" : "";
        last.message += fmt::format(" Cost{}: {}.", scope, cost);
    }
}

/// "1.3 core-minutes", "240 GPU-hours"
std::string describe_held(double seconds, const char* device) {
    const bool in_hours = seconds >= 3570;
    const double amount = seconds / (in_hours ? 3600 : 60);
    const double step = std::pow(10, std::floor(std::log10(amount)) - 1);
    const std::string number = format_number(std::round(amount / step) * step);
    return fmt::format("{} {}-{}{}", number, device, in_hours ? "hour" : "minute", number == "1" ? "" : "s");
}

}  // namespace

void price_findings(JobReport& report) {
    const accounting::State state = report.run().state;
    bool run_is_priced = is_active(state) || state == accounting::State::completed;
    double explained_s = 0;
    for (Finding& finding : report.findings) {
        Cost& cost = finding.cost;
        const bool ended_the_run =
            finding.severity == Severity::critical && !std::exchange(run_is_priced, true);
        if (finding.lost_s) {
            cost = cost_of_time(report, *finding.lost_s / steps_beside(report, finding));
        } else if (ended_the_run) {
            cost = {.core_s = report.last_run.core_s, .gpu_s = report.last_run.gpu_s};
        }
        if (!report.is_scheduled()) cost.core_s.reset();
        if (!report.is_scheduled() || cost.gpu_s == 0.0) cost.gpu_s.reset();
        if (finding.rule->stake == Stake::loss && !finding.rule->is_symptom && !cost.of_earlier_runs)
            explained_s += cost.core_s.value_or(0);
    }
    for (auto finding = report.findings.begin(); finding != report.findings.end(); ++finding) {
        const bool is_reduced = finding->rule->is_symptom && explained_s > 0;
        if (auto& core_s = finding->cost.core_s; core_s && is_reduced)
            core_s = std::max(0.0, *core_s - explained_s);
        const bool is_last = finding + 1 == report.findings.end() || finding[1].rule != finding->rule;
        if (is_last && finding->rule->stake == Stake::loss) say_cost(*finding, report.findings, is_reduced);
    }
}

Stake stake_of(const Finding& finding) {
    const Stake stake = finding.rule->stake;
    return stake < Stake::loss && finding.severity == Severity::note ? Stake::remark : stake;
}

Cost cost_of_kind(std::span<const Finding> findings, const Finding& one) {
    Cost total;
    for (const Finding& finding : findings) {
        if (!are_of_a_kind(finding, one)) continue;
        for (const auto part : {&Cost::time_s, &Cost::core_s, &Cost::gpu_s})
            add_known(total.*part, finding.cost.*part);
    }
    return total;
}

std::string describe_cost(const Cost& cost) {
    constexpr double least_held_s = 60;
    const std::string time = cost.time_s >= 1.0 ? format_duration(cost.time_s.value_or(0)) : "";
    std::string held;
    if (cost.core_s >= least_held_s) held = describe_held(cost.core_s.value_or(0), "core");
    if (cost.gpu_s >= least_held_s) held = describe_held(cost.gpu_s.value_or(0), "GPU");
    if (time.empty() && held.empty()) return {};
    return fmt::format("about {}{}{}", time, time.empty() || held.empty() ? "" : " and ", held);
}

void rank_findings(Findings& findings) {
    if (findings.size() < 2) return;
    std::vector<std::tuple<Stake, Severity, double, std::size_t>> order;
    order.reserve(findings.size());
    for (const Finding& finding : findings) {
        if (!order.empty() && are_of_a_kind(finding, findings[order.size() - 1])) {
            order.push_back(order.back());
        } else {
            const Cost cost = cost_of_kind(findings, finding);
            // Outside a scheduler only time is lost.
            const double weight =
                core_equivalents(cost.core_s.value_or(cost.time_s.value_or(0)), cost.gpu_s.value_or(0), {});
            order.emplace_back(stake_of(finding), Severity::warning, -weight, 0);
        }
        auto& [stake, severity, saving, place] = order.back();
        if (stake != Stake::loss) severity = finding.severity;
        place = order.size() - 1;
    }
    std::ranges::sort(order);
    Findings ranked;
    ranked.reserve(findings.size());
    for (const auto& [stake, severity, saving, place] : order) ranked.push_back(std::move(findings[place]));
    findings = std::move(ranked);
}

}  // namespace sextant::analysis
