#pragma once

#include "recorder/options.hpp"

namespace sextant::recorder {

/// Runs the command and a sampler beside it, passes signals on, reaps orphans, and ends as the command ended.
[[noreturn]] void supervise(const Options& options);

}  // namespace sextant::recorder
