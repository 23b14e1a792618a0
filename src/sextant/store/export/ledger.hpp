#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/time/instant.hpp"
#include "sextant/store/export/shard.hpp"
#include "sextant/table/fields.hpp"

// An export keeps one ledger entry for each job, from which a later run learns what is new.
namespace sextant::store {

/// How much a job's accounting record says. A greater one replaces a lesser, so an old dump undoes nothing.
struct RecordAge {
    Instant as_of = 0;  ///< The last instant that it speaks of.
    bool ended = false;
    std::int64_t detail = 0;  ///< How many figures and steps it has.

    auto operator<=>(const RecordAge&) const = default;
};

/// Tells, without opening them, whether a job's profile files have changed.
struct ProfileStamp {
    std::int64_t bytes = 0;
    Instant modified = 0;

    bool operator==(const ProfileStamp&) const = default;
};

struct Entry {
    std::string key;  ///< Joins the tables. Never changes once stored.
    std::string id;
    std::optional<std::int64_t> raw_id;
    std::string cluster;
    std::string user;
    std::optional<Instant> first;  ///< Of submission, else the start.
    std::optional<Instant> last;   ///< Unknown until the job ends.
    std::optional<RecordAge> record;
    std::optional<ProfileStamp> profile;
    std::int64_t samples = 0;
    bool damaged = false;  ///< Some of its profile could not be read.
    bool joined = false;   ///< Its figures and findings were worked out from record and profile together.

    // Not columns: the store knows these from where the entry lies.
    Position owner = 0;  ///< The shard that has this position is the one that may change the job.
    std::string part;
};

/// Unlike a vector, it never holds two copies as it grows.
using Entries = std::deque<Entry>;

const table::Fields<Entry>& ledger_fields();
/// The inverse of ledger_fields().
Entry entry_at(const table::Batch& batch, std::size_t row);

/// "alpine:1025@1766660000". Slurm reuses job ids, so the id alone will not do.
std::string key_for(const Entry& entry);

/// Entries that are made when asked for, as holding one for each job of an archive takes much memory.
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
