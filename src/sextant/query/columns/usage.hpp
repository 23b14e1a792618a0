#pragma once

#include "sextant/analysis/usage/usage.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::query {

table::Column key_column(analysis::UsageKey key);
/// The keys, then every figure.
table::Fields<analysis::UsageRow> usage_fields(const std::vector<analysis::UsageKey>& by);
/// The keys and the main figures, without those that say nothing about these rows.
table::Fields<analysis::UsageRow> brief_usage_fields(const std::vector<analysis::UsageKey>& by,
                                                     const std::vector<analysis::UsageRow>& rows);

}  // namespace sextant::query
