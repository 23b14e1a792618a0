#include "sextant/analysis/usage/wasteful_job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/analysis/report/headline.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {
namespace {

/// What bears on one kind of waste, as words with a space between.
struct WasteAnswers {
    std::string_view findings;
    std::initializer_list<Request::Of> lessened_by;
};
const ByWasteKind<WasteAnswers> waste_answers{{{
    {"idle_gpu hang", {}},
    {"hang cpu_wait gil_bound small_io metadata_storm imbalance serial_phase idle_node serial_program "
     "low_cpu",
     {Request::Of::cpus, Request::Of::tasks, Request::Of::nodes}},
    {"memory_over_request", {Request::Of::memory}},
    {"out_of_memory hang timeout node_failure failed", {Request::Of::memory, Request::Of::time}},
    {"requeued", {}},
}}};

bool lessens(Request::Of asked, std::optional<WasteKind> kind) {
    return !kind || std::ranges::count(waste_answers[*kind].lessened_by, asked) > 0;
}

/// The worst alone may be a shortage, which does not explain the waste.
void add_finding_title(std::vector<std::string_view>& titles, std::string_view title) {
    constexpr std::size_t most = 3;
    if (titles.size() < most && std::ranges::count(titles, title) == 0) titles.push_back(title);
}

}  // namespace

WastefulJob::WastefulJob(const JobAmounts& amounts, const accounting::Run& run, const JobReport& report)
    : JobAmounts(amounts),
      id(report.array ? std::to_string(run.id.number) : run.id_text()),
      cluster(run.cluster.view()),
      user(run.user.view()),
      name(run.name.view()),
      requests(report.advice.requests),
      cpus(report.advice.cpus_in_all) {
    if (report.array) {
        for (const TaskOutcome& each : report.array->outcomes)
            outcomes[each.state] = static_cast<std::uint64_t>(each.count);
    } else {
        outcomes[run.state] = 1;
    }
    for (const auto& [state, count] : outcomes) tasks += count;
    for (const Finding& finding : report.findings) {
        add_finding_title(findings, finding.rule->title);
        for (const WasteKind kind : waste_kinds) {
            if (causes[kind].message.empty() &&
                std::ranges::count(split(waste_answers[kind].findings, " "), finding.rule->code) > 0)
                causes[kind] = {finding.message, finding.remedy};
        }
    }
}

void WastefulJob::join(const WastefulJob& part) {
    for (const WasteKind kind : waste_kinds) {
        if (part.wastes[kind].weighted_s > wastes[kind].weighted_s) causes[kind] = part.causes[kind];
    }
    add(part, 1);
    wastes.add(part.wastes, 1);
    tasks += part.tasks;
    for (const auto& [state, count] : part.outcomes) outcomes[state] += count;
    for (const std::string_view title : part.findings) add_finding_title(findings, title);
    std::vector<Request> both;
    for (const Request& request : requests) {
        const auto other = std::ranges::find(part.requests, request.of, &Request::of);
        if (other != part.requests.end()) both.push_back(other->amount > request.amount ? *other : request);
    }
    requests = std::move(both);
    cpus = cpus && part.cpus ? std::max(cpus, part.cpus) : std::nullopt;
}

std::string WastefulJob::outcome() const {
    if (outcomes.size() == 1) return std::string(state_name(outcomes.begin()->first));
    std::vector<std::pair<accounting::State, std::uint64_t>> ranked(outcomes.begin(), outcomes.end());
    std::ranges::stable_sort(ranked, std::greater(), [](const auto& each) {
        return std::pair(ended_in_failure(each.first), each.second);
    });
    std::vector<std::string> counts;
    counts.reserve(ranked.size());
    for (const auto& [state, count] : ranked) {
        counts.push_back(
            fmt::format("{} {}", count > 0 ? format_count(count) : "some", outcome_verb(state, count != 1)));
    }
    return fmt::format("{}", fmt::join(counts, ", "));
}

std::string WastefulJob::options(std::optional<WasteKind> against) const {
    std::string text =
        words_of(requests, [&](const Request& request) { return lessens(request.of, against); });
    if (cpus && lessens(Request::Of::cpus, against))
        text += fmt::format("{}{} in all", text.empty() ? "" : " and ",
                            count_of(static_cast<std::uint64_t>(*cpus), "CPU"));
    return text;
}

std::string_view WastefulJob::remedy() const {
    Wastes curable = wastes;
    for (const WasteKind kind : waste_kinds) {
        if (causes[kind].remedy.empty()) curable[kind] = {};
    }
    const auto kind = curable.largest();
    return kind ? causes[*kind].remedy : std::string_view();
}

}  // namespace sextant::analysis
