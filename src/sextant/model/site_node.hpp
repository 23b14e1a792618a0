#pragma once

#include <string>

#include "sextant/base/time/instant.hpp"
#include "sextant/model/compact.hpp"
#include "sextant/model/hostlist.hpp"

namespace sextant {

/// A node comes once for each of its partitions.
struct SiteNode {
    std::string name;
    std::string partition;
    double cpus = 0;
    double mem_bytes = 0;
    double gpus = 0;
};

/// What a whole cluster had from some time on. Its scheduler may not count GPUs.
struct SiteSize {
    Instant since = 0;
    HostList nodes;
    accounting::Maybe<double> cpus;
    accounting::Maybe<double> mem_bytes;
    accounting::Maybe<double> gpus;
};

}  // namespace sextant
