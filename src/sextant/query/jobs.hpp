#pragma once

#include <string>
#include <vector>

#include "sextant/query/records.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::query {

struct JobsRequest {
    RecordsRequest records;
    std::vector<std::string> fields;  ///< Names of columns, or "all". With none, the usual ones.
    std::vector<std::string> sort;    ///< Names of columns; "-NAME" or "NAME:desc" puts the largest first.
    bool steps = false;
    bool runs = false;
    bool tasks = false;
    bool fold = false;
    bool for_screen = false;  ///< Folds arrays, and leaves out columns that say nothing.
};

/// Writes one row for each job, run or step. Returns the files that were read.
std::vector<std::string> list_jobs(const JobsRequest& request, const Context& context,
                                   const table::OpenTable& open);

}  // namespace sextant::query
