#pragma once

#include "sextant/model/scheduler.hpp"

namespace sextant::slurm {

accounting::Wait explain_reason(const accounting::Run& run);

}  // namespace sextant::slurm
