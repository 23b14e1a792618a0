#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "sextant/analysis/figures/job_fields.hpp"

namespace sextant::query {

struct SortKey {
    table::Field<analysis::JobRow> field;
    bool descending = false;
};

struct ListingOptions {
    bool fold =
        false;  ///< One row stands for an array's tasks, and one precedes a heterogeneous job's parts.
    bool runs = false;
    bool steps = false;
    std::vector<SortKey> order;  ///< Unknown values come last. Steps and runs stay with their job.
};

/// The rows that a set of jobs is shown as. They are worked out on demand, as there may be millions.
class Listing {
public:
    /// The jobs must outlive it.
    Listing(std::span<const accounting::Job> jobs, ListingOptions options);

    /// An entry is a job, or a whole array or heterogeneous job.
    [[nodiscard]] std::size_t size() const { return entries_.size(); }
    /// Safe on several threads.
    void visit(std::size_t entry, const std::function<void(const analysis::JobRow&)>& take) const;

private:
    struct Entry {
        std::uint32_t first = 0;
        std::uint32_t folded = 0;  ///< How many jobs it stands for; 0 for one shown as itself.
    };

    [[nodiscard]] analysis::JobRow head_row(const Entry& entry) const;
    void sort_by(const SortKey& key);

    std::span<const accounting::Job> jobs_;
    ListingOptions options_;
    std::vector<Entry> entries_;
};

}  // namespace sextant::query
