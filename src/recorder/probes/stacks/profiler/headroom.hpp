#pragma once

#include "recorder/system.hpp"

namespace sextant::recorder {

/// The memory that can still be taken before the node, or a cgroup that holds this process, runs out.
Count memory_headroom_kib();

}  // namespace sextant::recorder
