#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "sextant/analysis/advice/adjustments.hpp"
#include "sextant/analysis/advice/amounts.hpp"
#include "sextant/analysis/figures/need.hpp"
#include "sextant/analysis/thresholds.hpp"

// The one rule for what to request, for `advise` and for `job`, where the job is a history of one. It starts
// from the longest run and the highest peak, times `time_margin` and `memory_margin`; adjustments.hpp
// follows. The size of the input is not used, as records do not give it before the run. docs/request.md has
// it in words.
namespace sextant::analysis {

/// What the next run would request without advice.
struct Asked {
    std::optional<double> time_s;
    std::optional<double> mem_bytes;  ///< On each node.
    std::optional<double> cpus;       ///< In all.
    double nodes = 1;
    bool may_lower_cpus = true;
    // What the script's own commands need, in the units above. No cut goes below them; they raise nothing.
    double time_floor_s = 0;
    double mem_floor_bytes = 0;
    double cpus_floor = 0;
    bool heap_is_known = false;  ///< The heap limit of every JVM that it runs is in `mem_floor_bytes`.
};

/// What a run asked for.
Asked asked_by(const accounting::Run& run, const Need& need);

/// Whether the record shows that the job has one task, so that a task's CPUs are the job's.
bool has_one_task(const accounting::Run& run, const Need& need);

/// What decided an amount, or why there is none.
enum class Basis : std::uint8_t {
    too_few_runs,
    no_whole_run,
    other_was_killed,  ///< The other resource ran out, so the work was not seen to its end.
    larger_job,
    several_tasks,
    unknown_heap,  ///< It ran a JVM, which grows to a limit that is not known.
    margin,
    floor,  ///< An adjustment limited the cut.
    few_samples,
    own_request,
    own_commands,  ///< A floor of `Asked` held the cut back.
    retry,
    progress,  ///< The pace at which a run that timed out read its input.
};

/// The advice for one resource.
struct Recommendation {
    std::optional<double> amount;
    Basis basis = Basis::too_few_runs;
    std::size_t runs = 0;         ///< That it rests on.
    bool is_lower_bound = false;  ///< The largest need is that of a run killed at its limit.
    std::optional<double> requested;
    std::optional<double> enough;  ///< What the runs alone call for, before any limit on the cut.
    std::string_view doubt;        ///< What kept the last run from counting as whole, as a clause.

    [[nodiscard]] bool changes_request() const { return amount && amount != requested; }
    /// Why there is no amount, as a clause; empty if there is one.
    [[nodiscard]] std::string_view why_withheld() const;
};

struct Recommendations {
    Recommendation time;    ///< Seconds, on the advised CPUs.
    Recommendation memory;  ///< Bytes on each node.
    Recommendation cpus;    ///< In all, and only for jobs of one task.
};

/// What the runs of one job have shown so far (evidence.cpp), and what follows from it (rule.cpp).
class Evidence {
public:
    Evidence() = default;
    /// For a replay that shows what those adjustments are worth.
    explicit Evidence(AdjustmentNames without) : without_(std::move(without)) {}

    /// Runs must come in the order in which they ended. False for one that exited at once, which is no
    /// evidence.
    bool learn(const accounting::Run& run, const Need& need);
    [[nodiscard]] Recommendations advise(const Asked& asked, const Thresholds& thresholds,
                                         std::size_t min_runs) const;

private:
    void learn_time(const Need& need);
    void learn_memory(const accounting::Run& run, const Need& need);
    void learn_cpus(const accounting::Run& run, const Need& need);
    [[nodiscard]] Recommendation advise_time(const Asked& asked, const Thresholds& thresholds,
                                             std::size_t min_runs) const;
    [[nodiscard]] Recommendation advise_memory(const Asked& asked, const Thresholds& thresholds,
                                               std::size_t min_runs) const;
    [[nodiscard]] Recommendation advise_cpus(const Asked& asked, std::size_t min_runs) const;
    [[nodiscard]] Estimate estimate_time(const Asked& asked, const Thresholds& thresholds) const;
    [[nodiscard]] Estimate estimate_memory(const Asked& asked, const Thresholds& thresholds) const;
    [[nodiscard]] double unsampled_memory(double estimate) const;
    [[nodiscard]] bool should_retry_time(const Asked& asked) const;
    [[nodiscard]] double extra_time_on(double cpus) const;

    AdjustmentNames without_;
    Amounts time_;
    Amounts memory_;
    double max_samples_ = 0;
    double grown_peak_ = 0;  ///< Had a seldom sampled run grown on at the same rate after its last sample.
    double max_node_cpus_ = 0;
    std::string_view time_doubt_;
    std::string_view memory_doubt_;
    std::string_view cpu_doubt_;
    std::optional<double> projected_s_;  ///< Of the longest run that timed out.
    bool ran_jvm_ = false;
    std::size_t cpu_runs_ = 0;
    double max_busy_ = 0;
    bool several_tasks_ = false;
    std::string_view divided_memory_;          ///< As a clause, if the latest run's steps divided it.
    std::map<double, double> parallel_cpu_s_;  ///< The most CPU time of any run, by the CPUs that it had.
};

}  // namespace sextant::analysis
