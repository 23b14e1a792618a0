#pragma once

#include <string>
#include <vector>

#include "sextant/datafile/columns.hpp"
#include "sextant/datafile/event_index.hpp"
#include "sextant/datafile/model.hpp"

namespace sextant::datafile {

/// A table's datasets by their roles. The pointers are into `all`.
struct TableColumns {
    hdf5::Object group;
    std::vector<Column> all;
    std::vector<const Column*> ids;  ///< Empty unless it has every ID column, as wide as in the event table.
    const Column* seq = nullptr;
    const Column* seq_cnt = nullptr;
    std::vector<const Column*> values;  ///< All columns but the keys.
};

/// Counts the rows that each event has in one table, and checks the stored keys against that.
/// Findings' messages lack the file's name.
class KeyCheck {
public:
    KeyCheck(OpenFiles& files, const EventIndex& index, bool trust_keys)
        : files_(files), index_(index), trust_keys_(trust_keys) {}

    /// Sets the table's `source` and `rows`.
    void run(const TableColumns& columns, EventTable& table);

    /// Of the last check, unless its source is `none` or it has no rows.
    [[nodiscard]] const std::vector<std::uint64_t>& rows_by_event() const { return rows_by_event_; }
    [[nodiscard]] std::vector<Finding> take_findings() { return std::move(findings_); }

private:
    void count_from_ids();
    void count_from_seq();
    void count_from_seq_cnt(std::uint64_t rows);
    void count_rows(std::span<const std::int64_t> indexes, std::uint64_t first_row);
    void check_seq_cnt();
    void check_lengths(std::uint64_t rows);
    const Column* usable_key(const Column* key, std::uint64_t width);
    void report(const char* code, const hdf5::Object& place, const RowTally& rows, const char* problem);

    OpenFiles& files_;
    const EventIndex& index_;
    bool trust_keys_;

    const TableColumns* columns_ = nullptr;
    const Column* seq_ = nullptr;
    const Column* seq_cnt_ = nullptr;
    std::vector<std::uint64_t> rows_by_event_;
    std::int64_t previous_event_ = 0;
    RowTally strays_;
    RowTally unsorted_;
    std::vector<Finding> findings_;
};

/// "PLACE: 86 rows: PROBLEM (first at row 12)"
Finding key_finding(const char* code, const hdf5::Object& table, const hdf5::Object& place,
                    const RowTally& rows, std::string_view problem);

}  // namespace sextant::datafile
