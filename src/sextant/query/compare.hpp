#pragma once

#include "sextant/query/job.hpp"
#include "sextant/table/json.hpp"

namespace sextant::query {

struct CompareResult {
    JobResult a;
    JobResult b;
};

CompareResult compare_jobs(const JobRequest& request, const Context& context);

void write_comparison(const CompareResult& result, const table::OpenTable& open);
/// Adds one object: both jobs, their speed-up and their figures side by side.
void add_comparison_json(table::JsonBuilder& json, const analysis::JobReport& a,
                         const analysis::JobReport& b);

}  // namespace sextant::query
