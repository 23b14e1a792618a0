#pragma once

#include <string>

#include "sextant/analysis/thresholds.hpp"
#include "sextant/input/site_sampling.hpp"

namespace sextant::query {

/// The defaults, then $SEXTANT_CONFIG or /etc/sextant.conf, then `own_file` if one is named.
analysis::Thresholds site_thresholds(const std::string& own_file = {});

/// Adds the interval between accounting's samples: as the thresholds set it, else as slurm.conf does.
accounting::ReadOptions with_site_settings(accounting::ReadOptions options,
                                           const analysis::Thresholds& thresholds);

}  // namespace sextant::query
