#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sextant/query/usage.hpp"
#include "sextant/render/html/page.hpp"

namespace sextant::render {

/// One self-contained HTML page. The request must have been `for_page`.
std::string usage_page(const query::UsageResult& result, const Sources& sources);

// What the page shares with the reports.

inline constexpr std::string_view wasteful_jobs_note =
    "Up to ten jobs that left most idle, and five that lost most to failures. A request rests on that one "
    "job, so "
    "check it against larger inputs. \"sextant job ID\" gives the reasons.";

/// "1,234.50"
std::string format_cost(double cost);
/// "384 GPU-hours idle, 12 core-hours lost"
std::string describe_waste(const analysis::UsageAmounts& amounts);
/// What the figures of a row leave out, in sentences.
std::vector<std::string> usage_remarks(const analysis::UsageRow& row);
/// What was used, and what was wasted. Names link to the folds that `links` gives for them.
void add_usage_tables(Page& page, const query::UsageTable& table, const Links& links = {});

}  // namespace sextant::render
