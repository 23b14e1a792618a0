#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/time/instant.hpp"
#include "sextant/model/job.hpp"
#include "sextant/table/fields.hpp"
#include "sextant/table/packed.hpp"

// An export's ledger has one entry for each job, by which the job is found.
namespace sextant::exports {

/// How much a job's accounting record says.
struct RecordAge {
    Instant as_of = 0;  ///< The last instant that it speaks of.
    bool ended = false;
    std::int64_t detail = 0;  ///< How many runs and steps it has.

    bool operator==(const RecordAge&) const = default;
};

/// Tells, without opening them, whether a job's profile files have changed.
struct ProfileStamp {
    std::int64_t bytes = 0;
    Instant modified = 0;
    std::optional<std::int64_t> names;  ///< A hash. Unknown up to schema 2.

    /// Counts one more file. `name` is without its folder.
    void add(std::string_view name, std::int64_t size, Instant changed);

    bool operator==(const ProfileStamp& other) const {
        return bytes == other.bytes && modified == other.modified &&
               (!names || !other.names || names == other.names);
    }
};

/// Values of Entry::judged_by. Any other is a hash of the thresholds that a site has changed.
inline constexpr std::int64_t must_be_renewed = 0;
inline constexpr std::int64_t preset_thresholds = 1;

struct Entry {
    std::string key;  ///< Joins the tables.
    std::string id;
    std::optional<std::int64_t> raw_id;
    std::string cluster;
    std::string user;
    std::optional<Instant> first;  ///< Of submission, else the start.
    std::optional<Instant> last;   ///< Unknown until the job ends.
    std::optional<RecordAge> record;
    std::optional<ProfileStamp> profile;
    std::int64_t samples = 0;
    bool damaged = false;   ///< Some of its profile could not be read.
    bool joined = false;    ///< Its figures and findings were worked out from record and profile together.
    bool measured = false;  ///< Its last run holds what its profile measured.
    std::int64_t judged_by = preset_thresholds;
    std::vector<std::string> marks;  ///< Of its recordings, as JobFiles::marks.

    // Not columns: these come from where the entry lies.
    std::uint32_t owner = 0;  ///< The shard that has this position is the one that may change the job.
    std::string part;

    /// Only a profile, whose id is a recorded run's or the name of a file.
    [[nodiscard]] bool is_outside_slurm() const { return profile && !record && !raw_id; }
};

/// The time between the lives of two jobs of one id: 0 if they overlap, or if there is no telling. Nothing if
/// they cannot be one job.
std::optional<Instant> gap_between(const Entry& one, const Entry& other);

/// Unlike a vector, it never holds two copies as it grows.
using Entries = std::deque<Entry>;

const table::Fields<Entry>& ledger_fields();
const table::Schema& ledger_schema();
/// The inverse of ledger_fields().
Entries entries_in(const table::PackedRows& rows);

/// 1016 of "1016_3". An id that is a name gets a hash. Stored exports depend on it: never change it.
std::uint32_t number_in(std::string_view id);

/// The numbers of some jobs, and their raw ids. Records with no number in common have nothing to do with each
/// other.
class JobNumbers {
public:
    JobNumbers() = default;
    explicit JobNumbers(std::vector<std::uint32_t> numbers);

    [[nodiscard]] const std::vector<std::uint32_t>& all() const { return numbers_; }
    [[nodiscard]] bool empty() const { return numbers_.empty(); }
    [[nodiscard]] bool has_any(std::int64_t lowest, std::int64_t highest) const;
    [[nodiscard]] bool has(std::int64_t number) const { return has_any(number, number); }
    [[nodiscard]] bool has(const accounting::Run& run) const {
        return has(run.id.number) || (run.raw_id && has(*run.raw_id));
    }

private:
    std::vector<std::uint32_t> numbers_;  ///< Ascending.
};

std::vector<std::uint32_t> numbers_of(const std::vector<std::vector<accounting::Run>>& runs);

/// The ledger's columns that JobNumbers is matched with.
const table::Schema& number_columns();
/// Calls `visit(row, number)` for the numbers in rows of those columns.
void for_each_number(const table::PackedRows& rows,
                     const std::function<void(std::size_t, std::uint32_t)>& visit);

}  // namespace sextant::exports
