#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "sextant/analysis/usage/usage.hpp"
#include "sextant/query/records.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::query {

struct UsageRequest {
    RecordsRequest records;
    std::vector<std::string> by;  ///< With none, by user.
    std::optional<std::size_t> top;
    bool for_screen = false;
    bool keep_jobs = false;  ///< For the page, which goes over them several times.
};

struct UsageResult {
    std::vector<std::string> files;
    accounting::JobSet records;  ///< Empty without keep_jobs.
    analysis::UsageQuery query;
    std::vector<analysis::UsageRow> rows;  ///< All of them, whatever `top` says.
};

UsageResult total_usage(const UsageRequest& request, const Context& context);
void write_usage(UsageResult result, const UsageRequest& request, const Context& context,
                 const table::OpenTable& open);

}  // namespace sextant::query
