#pragma once

#include <string_view>
#include <vector>

#include "sextant/analysis/report/comparison.hpp"
#include "sextant/query/job.hpp"
#include "sextant/table/json.hpp"

namespace sextant::query {

struct CompareResult {
    std::vector<JobResult> jobs;
    analysis::Comparison comparison;  ///< Points into `jobs`.
};

CompareResult compare_jobs(const JobRequest& request, const Context& context);

/// `name` is one of the choices of --table; if empty, the figures of two runs or the runs of a study.
void write_comparison(const analysis::Comparison& comparison, std::string_view name,
                      const table::OpenTable& open);
/// Adds one object: the verdict, all the tables, and each job.
void add_comparison_json(table::JsonBuilder& json, const analysis::Comparison& comparison);

}  // namespace sextant::query
