#include <fmt/format.h>

#include <algorithm>

#include "sextant/analysis/figures/measure.hpp"
#include "sextant/analysis/findings/common.hpp"
#include "sextant/analysis/findings/rule.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

// For `oversubscribed_share` of the run, a node had `oversubscribed_ratio` busy threads for each CPU that
// they could use, and they waited for a CPU for that share of their time. Pinning is blamed if the job's
// other CPUs would have eased it. A busy neighbour makes threads wait just as long, which is cpu_wait.
namespace sextant::analysis::rules::oversubscribed {
namespace {

constexpr Threshold min_ratio{"oversubscribed_ratio", 1.25, 1, 1000,
                              "busy threads for each CPU that they may use"};
constexpr Threshold min_share{"oversubscribed_share", 0.15, 0, 1,
                              "share of the run that this lasts, and of their time that threads wait"};

bool is_crowded(const profile::RecordedNode& node, const Thresholds& thresholds) {
    constexpr double min_s = 2;
    const profile::Crowding& crowding = node.crowding;
    return crowding.seconds >= std::max(min_s, thresholds[min_share] * node.period.length()) &&
           static_cast<double>(crowding.threads) >=
               thresholds[min_ratio] * static_cast<double>(crowding.cpu_count) &&
           queued_share({&node, 1}) >= thresholds[min_share];
}

Findings find(const JobReport& report, const Thresholds& thresholds) {
    if (report.recording() == nullptr) return {};
    std::vector<const profile::RecordedNode*> crowded;
    for (const auto& node : report.recording()->nodes) {
        if (is_crowded(node, thresholds)) crowded.push_back(&node);
    }
    if (crowded.empty()) return {};
    const auto waited = [](const profile::RecordedNode* node) { return queued_share({node, 1}).value_or(0); };
    const profile::RecordedNode& worst = *std::ranges::max(crowded, {}, waited);
    const profile::Crowding& crowding = worst.crowding;
    const bool pinned = !crowding.cpu_list.empty();
    const std::string cpus =
        pinned ? fmt::format("were pinned to CPU{} {}, of the job's {}", crowding.cpu_count > 1 ? "s" : "",
                             crowding.cpu_list, worst.cpus)
               : "shared " + count_of(crowding.cpu_count, "CPU");
    const std::string others =
        crowded.size() > 1 ? fmt::format(" So did those on {}.", count_of(crowded.size() - 1, "other node"))
                           : "";
    return {{.message = fmt::format("On {}, {} {}, and waited for one {} of the time.{}", worst.name,
                                    count_of(crowding.threads, "busy thread"), cpus,
                                    format_percent(waited(&worst)), others),
             .remedy = pinned ? std::string(reworded(
                                    report.run(), "pinning",
                                    "Check the pinning: mpirun's --bind-to, OMP_PROC_BIND or taskset."))
                              : "Start no more threads and processes than there are CPUs (OMP_NUM_THREADS, "
                                "-j), or ask for more.",
             .node = worst.name,
             .amount = static_cast<double>(crowding.threads) / static_cast<double>(crowding.cpu_count),
             .amount_unit = "ratio",
             .lost_s = time_lost_queueing(worst)}};
}

}  // namespace

extern const Rule rule{
    .code = "oversubscribed",
    .title = "Oversubscribed",
    .stake = Stake::loss,
    .clause = "it ran more threads than it had CPUs",
    .needs = {.profile = true},
    .thresholds = {&min_ratio, &min_share},
    .about = Resource::cpu,
    .find = find,
};

}  // namespace sextant::analysis::rules::oversubscribed
