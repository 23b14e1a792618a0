#pragma once

#include <deque>
#include <vector>

#include "sextant/accounting/model.hpp"
#include "sextant/archive/store.hpp"
#include "sextant/base/context.hpp"
#include "sextant/profile/discovery.hpp"

namespace sextant::archive {

/// A job to add or update.
struct Change {
    Entry entry;  ///< As it will be stored, but for what only reading the profile can tell.
    const accounting::Job* job = nullptr;
    const profile::JobFiles* files = nullptr;
    TableSet replaced;
    bool is_new = true;
};

struct Plan {
    std::deque<Change> changes;  ///< In the order that a Store wants them.
    std::size_t unchanged = 0;
};

/// Works out this shard's changes. It opens only profiles that are new, changed or damaged.
Plan plan_export(const accounting::JobSet& jobs, const std::vector<profile::JobFiles>& profiles,
                 const Entries& stored, const Shard& shard, const Context& context);

}  // namespace sextant::archive
