#pragma once

#include "sextant/analysis/usage/usage.hpp"
#include "sextant/render/html/sources.hpp"

namespace sextant::render {

/// One self-contained HTML page. `rows` are the result of the query.
std::string usage_page(std::span<const accounting::Job> jobs, const analysis::UsageQuery& query,
                       const std::vector<analysis::UsageRow>& rows, unsigned threads, const Sources& sources);

}  // namespace sextant::render
