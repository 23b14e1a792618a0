#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/analysis/usage/usage.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::analysis {
struct WastefulJob;
}

namespace sextant::query {

table::Column key_column(analysis::UsageKey key);
/// The keys, then every figure.
table::Fields<analysis::UsageRow> usage_fields(const analysis::UsageQuery& query);

/// What goes before a column's figure where that is a bound, or leaves out some runs.
std::string_view usage_mark(std::string_view column, const analysis::UsageRow& row);

/// A page is too narrow for the screen's columns, and has a table of each half.
enum class UsageView { screen, use, waste, mail };

/// The keys, the columns in `also`, and those figures of the view that say something about these rows.
table::Fields<analysis::UsageRow> brief_usage_fields(const analysis::UsageQuery& query,
                                                     std::span<const analysis::UsageRow> rows, UsageView view,
                                                     std::span<const std::string> also = {});

/// Of one owner's jobs.
table::Fields<analysis::WastefulJob> wasteful_job_fields(analysis::UsageKey owner,
                                                         std::span<const analysis::WastefulJob> jobs);

}  // namespace sextant::query
