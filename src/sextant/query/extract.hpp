#pragma once

#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/input/profile_search.hpp"
#include "sextant/model/profile.hpp"
#include "sextant/model/selection.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::query {

struct ExtractRequest {
    std::vector<std::string> arguments;  ///< "[ID[.STEP]] INPUT..."
    profile::Selection selection;        ///< Its series may also be "all". If empty, the tasks.
    std::string item;                    ///< One field to compare across the series.
    bool totals = false;
};

/// Opens the one job that the locator finds, and warns of what it lacks. Throws UsageError if it finds
/// several.
profile::Profile open_one_profile(const input::ProfileLocator& locator, const Context& context);

/// Writes a profile's samples or totals. Returns the files that were read.
std::vector<std::string> extract(const ExtractRequest& request, const Context& context,
                                 const table::OpenTable& open);

}  // namespace sextant::query
