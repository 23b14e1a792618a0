#pragma once

#include <string>
#include <vector>

#include "sextant/analysis/advice/history.hpp"
#include "sextant/base/diagnostics.hpp"

// Advice for recurring jobs, as settings to paste.
namespace sextant::render {

std::string sbatch_settings(const std::vector<analysis::HistoryAdvice>& advice);
/// For a Snakemake profile's config.yaml. Jobs that are no rule are left out, with a note.
std::string snakemake_settings(const std::vector<analysis::HistoryAdvice>& advice, Diagnostics& diagnostics);
/// For nextflow.config. Likewise.
std::string nextflow_settings(const std::vector<analysis::HistoryAdvice>& advice, Diagnostics& diagnostics);

}  // namespace sextant::render
