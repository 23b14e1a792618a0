#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sextant::datafile {

/// Counts the rows that have some fault, and remembers the first.
struct RowTally {
    std::uint64_t count = 0;
    std::uint64_t first = 0;

    void add(std::uint64_t row, std::uint64_t rows = 1) {
        if (count == 0) first = row;
        count += rows;
    }
};

/// Finds an event's index from its ID. A repeated ID means its last copy, as it does to add_key.
class EventIndex {
public:
    static constexpr std::int64_t no_event = -1;

    /// `ids` must outlive the index.
    EventIndex(std::span<const std::int64_t> ids, std::size_t width);

    [[nodiscard]] std::size_t events() const { return events_; }
    /// The rows that repeat an earlier row's ID.
    [[nodiscard]] const RowTally& duplicates() const { return duplicates_; }

    /// One index for each row of `ids`. Rows mostly come in event order, so the search starts at `recent`,
    /// which the caller keeps between calls.
    void find(std::span<const std::int64_t> ids, std::size_t& recent,
              std::vector<std::int64_t>& indexes) const;

private:
    static constexpr std::uint32_t vacant = ~std::uint32_t{0};

    [[nodiscard]] bool matches(std::size_t event, const std::int64_t* id) const;
    [[nodiscard]] std::size_t slot_of(const std::int64_t* id) const;
    [[nodiscard]] std::int64_t search(const std::int64_t* id, std::size_t recent) const;
    [[nodiscard]] bool precedes(std::size_t event, const std::int64_t* id) const;

    std::span<const std::int64_t> ids_;
    std::size_t width_;
    std::size_t events_;
    std::vector<std::uint32_t> slots_;  ///< Empty if IDs ascend, as they can then be searched in place.
    RowTally duplicates_;
};

}  // namespace sextant::datafile
