#pragma once

#include <string>

#include "sextant/analysis/thresholds.hpp"

namespace sextant::query {

/// The defaults, then $SEXTANT_CONFIG or /etc/sextant.conf, then `own_file` if one is named.
analysis::Thresholds site_thresholds(const std::string& own_file = {});

}  // namespace sextant::query
