#pragma once

#include <string>
#include <vector>

#include "sextant/analysis/advice/history.hpp"
#include "sextant/base/diagnostics.hpp"
#include "sextant/model/scheduler.hpp"

// Advice for recurring jobs, as settings to paste.
namespace sextant::render {

/// In the directives of this scheduler; without one, in those of each job's own.
std::string script_settings(const std::vector<analysis::HistoryAdvice>& advice,
                            const accounting::Scheduler* scheduler);
/// For a Snakemake profile's config.yaml. Jobs that are no rule are left out, with a note.
std::string snakemake_settings(const std::vector<analysis::HistoryAdvice>& advice, Diagnostics& diagnostics);
/// For nextflow.config. Likewise.
std::string nextflow_settings(const std::vector<analysis::HistoryAdvice>& advice, Diagnostics& diagnostics);

}  // namespace sextant::render
