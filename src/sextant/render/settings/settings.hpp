#pragma once

#include "sextant/analysis/advice/history.hpp"

// Advice for recurring jobs, as settings to paste.
namespace sextant::render {

std::string sbatch_settings(const std::vector<analysis::HistoryAdvice>& advice);
/// For a Snakemake profile's config.yaml.
std::string snakemake_settings(const std::vector<analysis::HistoryAdvice>& advice);
/// For nextflow.config.
std::string nextflow_settings(const std::vector<analysis::HistoryAdvice>& advice);

}  // namespace sextant::render
