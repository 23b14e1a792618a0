#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/analysis/figures/need.hpp"
#include "sextant/analysis/usage/usage.hpp"

// Which jobs are the same job, run again.
namespace sextant::analysis {

/// A Snakemake rule or a Nextflow process.
struct WorkflowStep {
    accounting::Engine engine = accounting::Engine::none;
    std::string name;  ///< Safe to put into settings.
    bool colons_lost =
        false;  ///< In a job's name, Nextflow writes the colons of "FLOW:ALIGN" as underscores.
    bool has_own_command = false;  ///< Snakemake's --cluster submitted it, with the user's own options.
};

/// The runs of one recurring job that ended, in that order.
struct RecurringJob {
    std::vector<std::string> keys;
    std::string name;  ///< Known, as is the step, only if it was grouped by name.
    WorkflowStep step;
    std::vector<const accounting::Run*> runs;
    std::map<const accounting::Run*, Sources> failures_in_output;  ///< Of the runs whose output showed one.

    [[nodiscard]] Need need_of(const accounting::Run& run) const;
};

/// "fit_0042.sh" gives "fit_#.sh", and Nextflow's "nf-ALIGN_(sample_a)" gives "nf-ALIGN".
/// A hash or UUID counts as a number, and a number in the name of a Snakemake rule does not.
std::string name_pattern(std::string_view name);

/// Snakemake's Slurm executor names every job by the workflow's UUID. Its Comment is "rule_NAME", which may
/// go on with "_wildcards_...", or in early releases the bare name.
std::string_view rule_in_comment(const accounting::Run& run);

/// `group_by` takes the keys from user to name.
std::vector<RecurringJob> find_recurring_jobs(std::span<const accounting::Job> jobs,
                                              std::span<const UsageKey> group_by);

}  // namespace sextant::analysis
