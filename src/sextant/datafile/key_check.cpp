#include "sextant/datafile/key_check.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sextant/base/text/strings.hpp"

namespace sextant::datafile {

Finding key_finding(const char* code, const hdf5::Object& table, const hdf5::Object& place,
                    const RowTally& rows, std::string_view problem) {
    return {.code = code,
            .table = std::string(table.name()),
            .path = place.path,
            .count = rows.count,
            .first_row = rows.first,
            .message = fmt::format("{}: {} {} (first at row {})", place.path, count_of(rows.count, "row"),
                                   problem, rows.first)};
}

void KeyCheck::report(const char* code, const hdf5::Object& place, const RowTally& rows,
                      const char* problem) {
    if (rows.count > 0) findings_.push_back(key_finding(code, columns_->group, place, rows, problem));
}

const Column* KeyCheck::usable_key(const Column* key, std::uint64_t width) {
    if (key == nullptr || (key->holds_integers() && key->width() == width)) return key;
    report("wrong_keys", key->dataset.object, {key->rows(), 0},
           "of a type or width that this key cannot have");
    return nullptr;
}

void KeyCheck::run(const TableColumns& columns, EventTable& table) {
    using Source = EventTable::Source;
    columns_ = &columns;
    findings_.clear();
    strays_ = unsorted_ = {};
    previous_event_ = 0;
    seq_ = usable_key(columns.seq, 1);
    seq_cnt_ = usable_key(columns.seq_cnt, 2);

    const Column* ruler = columns.values.empty() ? seq_ : columns.values.front();
    if (!columns.ids.empty()) ruler = columns.ids.back();
    table.rows = ruler != nullptr ? ruler->rows() : 0;
    if (!columns.ids.empty() && !(trust_keys_ && (seq_ != nullptr || seq_cnt_ != nullptr))) {
        table.source = Source::ids;
    } else if (seq_ != nullptr && !(trust_keys_ && seq_cnt_ != nullptr)) {
        table.source = Source::seq;
    } else if (seq_cnt_ != nullptr) {
        table.source = Source::seq_cnt;
    } else {
        return;
    }

    // Most of a NOvA file's 999 tables are empty.
    rows_by_event_.assign(table.rows > 0 ? index_.events() : 0, 0);
    if (table.source == Source::ids) count_from_ids();
    if (table.source == Source::seq) count_from_seq();
    if (table.source == Source::seq_cnt) count_from_seq_cnt(table.rows);
    if (trust_keys_) return;
    report("unsorted_rows", columns.group, unsorted_, "out of event order");
    if (seq_cnt_ != nullptr && table.source != Source::seq_cnt) check_seq_cnt();
    check_lengths(table.rows);
}

void KeyCheck::count_rows(std::span<const std::int64_t> indexes, std::uint64_t first_row) {
    std::uint64_t* const counts = rows_by_event_.data();
    const std::uint64_t events = rows_by_event_.size();
    std::int64_t previous = previous_event_;
    for (std::size_t i = 0; i < indexes.size(); ++i) {
        const std::int64_t event = indexes[i];
        if (static_cast<std::uint64_t>(event) >= events) {
            strays_.add(first_row + i);
            continue;
        }
        if (event < previous) unsorted_.add(first_row + i);
        previous = event;
        ++counts[event];
    }
    previous_event_ = previous;
}

void KeyCheck::count_from_ids() {
    IntegerRows ids(files_, columns_->ids);
    std::optional<IntegerRows> keys;
    if (seq_ != nullptr) keys.emplace(files_, std::vector{seq_});
    std::vector<std::int64_t> indexes;
    std::size_t recent = 0;
    RowTally wrong;
    for (std::uint64_t row = 0; row < ids.rows(); row += indexes.size()) {
        index_.find(ids.next(), recent, indexes);
        count_rows(indexes, row);
        if (!keys) continue;
        const std::span<const std::int64_t> stored = keys->next();
        for (std::size_t i = 0; i < indexes.size(); ++i) {
            if (i >= stored.size() || stored[i] != indexes[i] || indexes[i] == EventIndex::no_event)
                wrong.add(row + i);
        }
    }
    report("orphan_rows", columns_->group, strays_, "with an ID that the event table lacks");
    if (!keys) return;
    if (keys->rows() > ids.rows()) wrong.add(ids.rows(), keys->rows() - ids.rows());
    report("wrong_keys", seq_->dataset.object, wrong, "with a key that disagrees with the IDs");
}

void KeyCheck::count_from_seq() {
    IntegerRows keys(files_, {seq_});
    for (std::uint64_t row = 0; row < keys.rows(); row += IntegerRows::max_rows) count_rows(keys.next(), row);
    report("wrong_keys", seq_->dataset.object, strays_, "with a key beyond the event table");
}

void KeyCheck::count_from_seq_cnt(std::uint64_t rows) {
    IntegerRows keys(files_, {seq_cnt_});
    std::int64_t previous = -1;
    std::uint64_t rows_left = rows;
    for (std::uint64_t row = 0; row < keys.rows();) {
        const std::span<const std::int64_t> pairs = keys.next();
        for (std::size_t i = 0; i < pairs.size(); i += 2, ++row) {
            const std::int64_t event = pairs[i];
            const auto count = static_cast<std::uint64_t>(pairs[i + 1]);
            const bool possible =
                static_cast<std::uint64_t>(event) < rows_by_event_.size() && count <= rows_left;
            if (!possible || event <= previous || count == 0) strays_.add(row);
            if (!possible) continue;
            previous = std::max(previous, event);
            rows_by_event_[event] += count;
            rows_left -= count;
        }
    }
    if (rows_left > 0 && strays_.count == 0) strays_.add(keys.rows());
    report("wrong_keys", seq_cnt_->dataset.object, strays_,
           "missing, out of order, or beyond the events or the table");
}

/// The right key has a pair for each event with rows, in event order, and no other.
void KeyCheck::check_seq_cnt() {
    IntegerRows keys(files_, {seq_cnt_});
    RowTally wrong;
    const std::size_t events = rows_by_event_.size();
    std::size_t event = 0;
    for (std::uint64_t row = 0; row < keys.rows();) {
        const std::span<const std::int64_t> pairs = keys.next();
        for (std::size_t i = 0; i < pairs.size(); i += 2, ++row, ++event) {
            while (event < events && rows_by_event_[event] == 0) ++event;
            const bool right = event < events && pairs[i] == static_cast<std::int64_t>(event) &&
                               pairs[i + 1] == static_cast<std::int64_t>(rows_by_event_[event]);
            if (!right) wrong.add(row);
        }
    }
    for (; event < events; ++event) {
        if (rows_by_event_[event] > 0) wrong.add(keys.rows());
    }
    report("wrong_keys", seq_cnt_->dataset.object, wrong, "with a wrong or missing pair of event and count");
}

void KeyCheck::check_lengths(std::uint64_t rows) {
    std::vector<const Column*> columns = columns_->values;
    // Beside IDs, a .seq of another length has been reported as wrong keys.
    if (columns_->ids.empty() && seq_ != nullptr) columns.push_back(seq_);
    std::vector<std::string> odd;
    std::uint64_t shortest = rows;
    for (const Column* column : columns) {
        if (column->rows() == rows) continue;
        odd.push_back(fmt::format("{} has {}", column->name(), column->rows()));
        shortest = std::min(shortest, column->rows());
    }
    if (odd.empty()) return;
    const hdf5::Object& table = columns_->group;
    findings_.push_back({.code = "unequal_columns",
                         .table = std::string(table.name()),
                         .path = table.path,
                         .count = odd.size(),
                         .first_row = shortest,
                         .message = fmt::format("{}: the table has {}, but {}", table.path,
                                                count_of(rows, "row"), fmt::join(odd, ", "))});
}

}  // namespace sextant::datafile
