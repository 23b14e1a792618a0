#pragma once

#include "sextant/analysis/usage/usage.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::analysis {

table::Column key_column(UsageKey key);
/// The keys, then every figure.
table::Fields<UsageRow> usage_fields(const std::vector<UsageKey>& by);
/// The keys and the main figures, without those that say nothing about these rows.
table::Fields<UsageRow> brief_usage_fields(const std::vector<UsageKey>& by,
                                           const std::vector<UsageRow>& rows);

}  // namespace sextant::analysis
