#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sextant/import/export/ledger.hpp"

// Which stored job, or which profile, belongs to which job of the inputs.
namespace sextant::store {

using exports::Entries;
using exports::Entry;

/// "alpine:1025@1766660000". Slurm reuses job ids, so the id alone will not do.
std::string key_for(const Entry& entry);

/// Entries that are made when asked for, as holding one for each job of an export takes much memory.
struct EntryView {
    std::size_t size = 0;
    std::function<Entry(std::size_t)> at;

    /// Borrows the items, and makes an entry of each with `make`.
    template <typename Items, typename Make = std::identity>
    static EntryView of(const Items& items, Make make = {}) {
        return {items.size(), [&items, make](std::size_t index) -> Entry { return make(items[index]); }};
    }
};

/// For each incoming job, where `stored` has the same job. No stored entry is given twice.
using Matches = std::vector<std::optional<std::size_t>>;
Matches match_entries(const EntryView& incoming, const EntryView& stored);

}  // namespace sextant::store
