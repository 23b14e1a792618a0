#pragma once

#include "sextant/analysis/history.hpp"
#include "sextant/table/fields.hpp"

// Advice for recurring jobs, as tables and as settings to paste.
namespace sextant::report {

/// With `brief`, only what fits a terminal.
table::Fields<analysis::HistoryAdvice> history_fields(const analysis::HistoryQuery& query, bool brief);
table::Fields<analysis::Replay> replay_fields();

std::string sbatch_settings(const std::vector<analysis::HistoryAdvice>& advice);
/// For a Snakemake profile's config.yaml.
std::string snakemake_settings(const std::vector<analysis::HistoryAdvice>& advice);
/// For nextflow.config.
std::string nextflow_settings(const std::vector<analysis::HistoryAdvice>& advice);

}  // namespace sextant::report
