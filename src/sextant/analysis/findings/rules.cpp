#include <algorithm>
#include <array>
#include <map>
#include <stdexcept>

#include "sextant/analysis/findings/common.hpp"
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

/// Tries each rule once, after those that it names.
class RuleResults {
public:
    RuleResults(JobReport& report, const Thresholds& thresholds) : report_(report), thresholds_(thresholds) {}

    const Findings& of(const Rule& rule) {
        const auto [place, is_new] = results_.try_emplace(&rule);
        Findings& result = place->second;
        if (!is_new || !has_needs(report_, rule.needs, thresholds_)) return result;
        for (const auto code : rule.yields_to) {
            if (!of(rule_named(code)).empty()) return result;
        }
        Findings visible;
        for (const auto code : rule.reads) append(visible, of(rule_named(code)));
        report_.findings = std::move(visible);
        result = rule.find(report_, thresholds_);
        for (auto& finding : result) finding.rule = &rule;
        return result;
    }

private:
    JobReport& report_;
    const Thresholds& thresholds_;
    std::map<const Rule*, Findings> results_;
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
    Findings ordered;
    for (const auto severity : {Severity::critical, Severity::warning, Severity::note}) {
        for (const Rule* rule : rule_list) {
            for (const auto& finding : results.of(*rule)) {
                if (finding.severity == severity) ordered.push_back(finding);
            }
        }
    }
    report.findings = std::move(ordered);
}

}  // namespace sextant::analysis
