#include "sextant/analysis/timeline/summary.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "sextant/analysis/timeline/level_sum.hpp"
#include "sextant/analysis/timeline/statistics.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/time/span_set.hpp"
#include "sextant/model/scan.hpp"
#include "sextant/model/selection.hpp"

namespace sextant::profile {
namespace {

using Amount = std::optional<double> Usage::*;

void add_amount(std::optional<double>& total, double amount) {
    if (!std::isnan(amount)) total = total.value_or(0) + amount;
}

void widen(Usage& usage, Instant start, Instant end) {
    usage.start = std::min(usage.start.value_or(start), start);
    usage.end = std::max(usage.end.value_or(end), end);
}

void set_peak(Usage& usage, const LevelSum& memory) {
    if (const auto peak = memory.peak()) usage.mem_peak_bytes = peak->value;
}

struct NodeTotals {
    Usage usage;
    LevelSum memory;
    std::map<SeriesKind, SpanSet> coverage;
};

class SummaryBuilder {
public:
    explicit SummaryBuilder(const Profile& profile) : profile_(profile) {
        for (const Step& step : profile.steps) summary_.steps.push_back(outline(step));
    }

    void add(const SeriesRef& where, const Samples& samples) {
        if (samples.size() == 0 || where.step->outlived(*where.node)) return;
        move_to(where.step, where.node);
        step().caveats |= samples.caveats;
        for (Usage* usage : usages()) widen(*usage, samples.start, samples.time.back());
        switch (where.series->kind) {
            case SeriesKind::tasks:
                add_task(samples);
                return;
            case SeriesKind::energy:
                if (samples.column("energy_j").empty()) {
                    add_node_wide(&Usage::energy_j, where, samples, samples.node_power(), true);
                } else {
                    add_node_wide(&Usage::energy_j, where, samples, samples.column("energy_j"), false);
                }
                break;
            case SeriesKind::network:
                add_node_wide(&Usage::network_in_bytes, where, samples, samples.column("in_bytes"), false);
                add_node_wide(&Usage::network_out_bytes, where, samples, samples.column("out_bytes"), false);
                break;
            case SeriesKind::filesystem:
                add_node_wide(&Usage::filesystem_read_bytes, where, samples, samples.column("read_bytes"),
                              false);
                add_node_wide(&Usage::filesystem_write_bytes, where, samples, samples.column("write_bytes"),
                              false);
                break;
            case SeriesKind::other:
                return;
        }
        node_totals_->coverage[where.series->kind].add({samples.time.front(), samples.time.back()});
    }

    Summary finish() {
        move_to(nullptr, nullptr);
        set_peak(summary_.usage, job_memory_);
        for (auto& [name, totals] : nodes_) {
            set_peak(totals.usage, totals.memory);
            summary_.nodes.push_back({name, totals.usage});
        }
        std::ranges::sort(summary_.nodes, natural_less, &NodeSummary::name);
        return std::move(summary_);
    }

private:
    static StepSummary outline(const Step& step) {
        StepSummary summary{.id = step.id, .from_earlier_run = step.from_earlier_run};
        bool cpus_known = !step.nodes.empty();
        std::int64_t cpus = 0;
        for (const Node& node : step.nodes) {
            if (step.outlived(node)) {
                summary.outlived_nodes.push_back(node.name);
                continue;
            }
            const std::int64_t tables = std::ranges::count(node.series, SeriesKind::tasks, &Series::kind);
            const std::int64_t tasks = std::max(node.tasks.value_or(0), tables);
            summary.nodes.push_back(node.name);
            summary.tasks += tasks;
            cpus_known = cpus_known && node.cpus_per_task &&
                         !__builtin_add_overflow(cpus, tasks * *node.cpus_per_task, &cpus);
        }
        if (cpus_known) summary.cpus = cpus;
        return summary;
    }

    StepSummary& step() { return summary_.steps[step_ - profile_.steps.data()]; }

    // An earlier run's step counts towards nothing but itself.
    std::array<Usage*, 3> usages() {
        return {&step().usage, &node_totals_->usage,
                step_->from_earlier_run ? &discarded_.usage : &summary_.usage};
    }

    // Tasks are summed by node and nodes by step, which keeps each merge of moments short.
    void move_to(const Step* next_step, const Node* next_node) {
        if (next_node == node_) return;
        if (node_ != nullptr) {
            node_totals_->memory.add(node_memory_);
            step_memory_.add(std::exchange(node_memory_, {}));
        }
        if (step_ != nullptr && next_step != step_) {
            set_peak(step().usage, step_memory_);
            if (!step_->from_earlier_run) job_memory_.add(step_memory_);
            step_memory_ = {};
        }
        step_ = next_step;
        node_ = next_node;
        if (node_ != nullptr) node_totals_ = step_->from_earlier_run ? &discarded_ : &nodes_[node_->name];
    }

    void add_task(const Samples& samples) {
        constexpr std::array<std::pair<Amount, std::string_view>, 3> amounts = {
            {{&Usage::cpu_s, "cpu_s"},
             {&Usage::read_bytes, "read_bytes"},
             {&Usage::write_bytes, "write_bytes"}}};
        for (const auto& [member, key] : amounts) {
            const double sum = sum_of(samples.column(key));
            for (Usage* usage : usages()) add_amount(usage->*member, sum);
        }
        node_memory_.add(samples.time, samples.column("rss_bytes"));
    }

    void add_node_wide(Amount member, const SeriesRef& where, const Samples& samples,
                       std::span<const double> values, bool is_rate) {
        const SpanSet& coverage = node_totals_->coverage[where.series->kind];
        const auto [of_step, of_node, of_job] = usages();
        for (std::size_t row = is_rate ? 1 : 0; row < values.size(); ++row) {
            const Instant from = samples.time[row == 0 ? 0 : row - 1];
            const Instant to = samples.time[row];
            const double amount = is_rate ? values[row] * static_cast<double>(to - from) : values[row];
            const double uncounted = amount * coverage.share_missing({from, to});
            add_amount(of_step->*member, amount);
            add_amount(of_node->*member, uncounted);
            add_amount(of_job->*member, uncounted);
        }
    }

    const Profile& profile_;
    Summary summary_;
    std::map<std::string, NodeTotals> nodes_;
    NodeTotals discarded_;
    LevelSum job_memory_;

    const Step* step_ = nullptr;
    const Node* node_ = nullptr;
    NodeTotals* node_totals_ = nullptr;
    LevelSum step_memory_;
    LevelSum node_memory_;
};

}  // namespace

std::optional<double> Usage::elapsed_s() const {
    return start && end ? std::optional(static_cast<double>(*end - *start)) : std::nullopt;
}

Summary summarise(const Profile& profile, const Context& context, const SampleObserver& observer) {
    SummaryBuilder builder(profile);
    for_each_cleaned(profile, select(profile), Repeats::fold, context,
                     [&](const SeriesRef& where, const Samples& samples) {
                         builder.add(where, samples);
                         if (observer) observer(where, samples);
                     });
    return builder.finish();
}

}  // namespace sextant::profile
