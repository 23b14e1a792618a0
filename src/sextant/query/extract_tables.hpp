#pragma once

#include <span>
#include <string>

#include "sextant/base/context.hpp"
#include "sextant/model/profile.hpp"
#include "sextant/table/writer.hpp"

// Profile data as tables. Each function opens one table, whose columns follow the series' fields.
namespace sextant::query {

/// One row for each recorded row.
void extract_samples(std::span<const profile::SeriesRef> series, const Context& context,
                     const table::OpenTable& open);

/// One row for each series, with each field totalled by its kind.
void extract_totals(std::span<const profile::SeriesRef> series, const Context& context,
                    const table::OpenTable& open);

enum class Moments { all, peak };

/// One field across the series of each step, aligned by time: one row for each moment at which any of them
/// was sampled, or only for the first with the largest sum. Series that lack the field are left out.
void extract_item(std::span<const profile::SeriesRef> series, const std::string& field, Moments moments,
                  const Context& context, const table::OpenTable& open);

}  // namespace sextant::query
