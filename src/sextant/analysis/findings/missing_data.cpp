#include <fmt/format.h>

#include <set>

#include "sextant/analysis/findings/rule.hpp"
#include "sextant/model/hostlist.hpp"

// A node's file is unreadable, empty, or absent although the step ran there; or a recording lacks a part.
namespace sextant::analysis::rules::missing_data {
namespace {

Findings find(const JobReport& report, const Thresholds& /*thresholds*/) {
    const auto& gaps = report.profile.value().gaps;
    Findings findings;
    const auto add = [&](std::optional<std::string> step, const std::string& node,
                         const std::string& reason) {
        Finding finding{Severity::warning,
                        {},
                        std::string(reworded(report.run(), "missing_data",
                                             "What rests on the profile lacks that part."))};
        finding.message = fmt::format("{} has no data{}: {}.", step ? "Step " + *step : "The profile",
                                      node.empty() ? " for a node" : " for " + node, reason);
        finding.step = std::move(step);
        if (!node.empty()) finding.node = node;
        findings.push_back(std::move(finding));
    };
    std::set<std::pair<std::string, std::string>> known;
    for (const auto& gap : gaps) known.emplace(gap.step ? gap.step->name() : "", gap.node);
    std::set<std::string> named_by_record;
    for (const auto& step : report.steps) {
        if (step.record == nullptr || !step.sampled) continue;
        const std::set<std::string> present(step.sampled->nodes.begin(), step.sampled->nodes.end());
        auto lost = hosts_of(*step.record);
        const std::size_t listed = lost.size();
        std::erase_if(lost, [&](const std::string& node) {
            return present.contains(node) || known.contains({step.id.name(), node});
        });
        // With no name in common, the two sources spell the nodes differently.
        if (lost.empty() || lost.size() == listed) continue;
        add(step.id.name(), compress_hosts(lost), "the step ran there, but its file is not in the profile");
        named_by_record.insert(step.id.name());
    }
    for (const auto& gap : gaps) {
        const auto step = gap.step ? std::optional(gap.step->name()) : std::nullopt;
        if (!gap.node.empty() || !named_by_record.contains(step.value_or("")))
            add(step, gap.node, gap.reason);
    }
    if (report.recording() == nullptr) return findings;
    for (const std::string& missing_part : report.recording()->missing_parts) {
        findings.push_back({Severity::warning, missing_part,
                            "What was recorded is only a lower bound. To record all of a job, see: "
                            "sextant record --help"});
    }
    return findings;
}

}  // namespace

extern const Rule rule{
    .code = "missing_data",
    .title = "Missing data",
    .stake = Stake::remark,
    .clause = "part of its data is missing",
    .needs = {.profile = true},
    .find = find,
};

}  // namespace sextant::analysis::rules::missing_data
