#include <algorithm>
#include <array>
#include <iterator>
#include <stdexcept>
#include <utility>
#include <vector>

#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/cost.hpp"
#include "sextant/analysis/findings/rule.hpp"

// clang-format off
#define SEXTANT_RULES(RULE) \
    RULE(pending) \
    RULE(out_of_memory) \
    RULE(hang) \
    RULE(timeout) \
    RULE(node_failure) \
    RULE(failed) \
    RULE(time_near_limit) \
    RULE(missing_data) \
    RULE(suspect_data) \
    RULE(memory_growth) \
    RULE(memory_near_limit) \
    RULE(shared_memory) \
    RULE(oversubscribed) \
    RULE(cpu_overuse) \
    RULE(gil_bound) \
    RULE(cpu_wait) \
    RULE(small_io) \
    RULE(metadata_storm) \
    RULE(imbalance) \
    RULE(serial_phase) \
    RULE(idle_gpu) \
    RULE(idle_node) \
    RULE(serial_program) \
    RULE(low_cpu) \
    RULE(io_phase) \
    RULE(requeued) \
    RULE(suspended) \
    RULE(memory_over_request) \
    RULE(time_over_request)
// clang-format on

#define SEXTANT_DECLARE_RULE(code) \
    namespace rules::code {        \
    extern const Rule rule;        \
    }
#define SEXTANT_RULE_ADDRESS(code) &rules::code::rule,

namespace sextant::analysis {

SEXTANT_RULES(SEXTANT_DECLARE_RULE)

namespace {

constexpr std::array rule_list{SEXTANT_RULES(SEXTANT_RULE_ADDRESS)};

bool has_needs(const JobReport& report, Needs needs, const Thresholds& thresholds) {
    const auto state = report.run().state;
    const auto elapsed = report.last_run.elapsed_s;
    const bool ended = elapsed > 0.0 && elapsed >= thresholds.min_elapsed_s && !accounting::is_active(state);
    return (!needs.record || report.job) && (!needs.profile || report.profile) && (!needs.ended || ended) &&
           (!needs.completed || state == accounting::State::completed);
}

/// The places in the list of the rules that one names. An export judges millions of jobs, so they are found
/// once.
struct NamedRules {
    std::vector<std::size_t> yields_to;
    std::vector<std::size_t> reads;
};

const NamedRules& rules_named_by(std::size_t place) {
    static const auto named = [] {
        const auto place_of = [](std::string_view code) {
            return static_cast<std::size_t>(std::ranges::find(rule_list, &rule_named(code)) -
                                            rule_list.begin());
        };
        std::vector<NamedRules> all;
        for (const Rule* rule : rule_list) {
            NamedRules& one = all.emplace_back();
            for (const auto code : rule->yields_to) one.yields_to.push_back(place_of(code));
            for (const auto code : rule->reads) one.reads.push_back(place_of(code));
        }
        return all;
    }();
    return named[place];
}

/// Tries each rule once, after those that it names.
class RuleResults {
public:
    RuleResults(JobReport& report, const Thresholds& thresholds) : report_(report), thresholds_(thresholds) {}

    Findings& of(std::size_t place) {
        const Rule& rule = *rule_list.at(place);
        Findings& result = results_.at(place);
        if (std::exchange(tried_.at(place), true) || !has_needs(report_, rule.needs, thresholds_))
            return result;
        const NamedRules& named = rules_named_by(place);
        for (const std::size_t other : named.yields_to) {
            if (!of(other).empty()) return result;
        }
        Findings visible;
        for (const std::size_t other : named.reads) append(visible, of(other));
        report_.findings = std::move(visible);
        result = rule.find(report_, thresholds_);
        for (auto& finding : result) finding.rule = &rule;
        return result;
    }

private:
    JobReport& report_;
    const Thresholds& thresholds_;
    std::array<Findings, rule_list.size()> results_;
    std::array<bool, rule_list.size()> tried_{};
};

}  // namespace

std::span<const Rule* const> all_rules() {
    return rule_list;
}

const Rule& rule_named(std::string_view code) {
    for (const Rule* rule : rule_list) {
        if (rule->code == code) return *rule;
    }
    throw std::logic_error("no rule has the code " + std::string(code));
}

void apply_rules(JobReport& report, const Thresholds& thresholds) {
    RuleResults results(report, thresholds);
    for (std::size_t place = 0; place < rule_list.size(); ++place) results.of(place);
    report.findings.clear();
    for (std::size_t place = 0; place < rule_list.size(); ++place)
        std::ranges::move(results.of(place), std::back_inserter(report.findings));
    price_findings(report);
    rank_findings(report.findings);
}

}  // namespace sextant::analysis
