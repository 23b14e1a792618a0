#include "sextant/store/export/store.hpp"

#include <fmt/format.h>

#include "sextant/base/error.hpp"

namespace sextant::store {
namespace {

// These bound what an interruption loses, and what updating one job rewrites.
constexpr std::size_t max_rows_per_group = 4'000'000;
constexpr std::chrono::seconds longest_group{30};
// Five tables wait at once, so each waits with few rows.
constexpr std::size_t rows_per_flush = 512;

}  // namespace

Store::Store() {
    for (const Table table : all_tables) pending_.emplace_back(schema_of(table));
}

void Store::begin_job(const Entry& entry, TableSet replaced) {
    if (group_is_open_ && !group_takes(entry)) commit();
    if (!group_is_open_) {
        open_group(entry);
        group_is_open_ = true;
        rows_in_group_ = 0;
        group_opened_ = std::chrono::steady_clock::now();
    }
    replaced.set(index_of(Table::ledger));
    for (const Table table : all_tables) {
        if (replaced[index_of(table)]) drop(table, entry);
    }
}

table::Batch& Store::rows(Table table) {
    if (pending_[index_of(table)].rows() >= rows_per_flush) flush(table);
    return pending_[index_of(table)];
}

void Store::end_job(const Entry& entry) {
    table::add_record(rows(Table::ledger), ledger_fields(), entry);
    if (rows_in_group_ >= max_rows_per_group ||
        std::chrono::steady_clock::now() - group_opened_ >= longest_group) {
        commit();
    }
}

void Store::commit() {
    if (!group_is_open_) return;
    for (const Table table : all_tables) flush(table);
    commit_group();
    group_is_open_ = false;
}

void Store::flush(Table table) {
    table::Batch& batch = pending_[index_of(table)];
    if (batch.rows() == 0) return;
    append(table, batch);
    rows_in_group_ += batch.rows();
    batch.clear();
}

std::string month_of(const Entry& entry) {
    if (!entry.first) return "unknown";
    const CivilTime time = to_civil(*entry.first);
    return fmt::format("{:04}-{:02}", time.year, time.month);
}

void check_schema_version(const std::string& path, std::int64_t stored) {
    if (stored > schema_version) {
        throw Error(
            fmt::format("{}: has export schema {}, and Sextant {} knows only up to {}\n"
                        "  Use a newer Sextant, or export to another place.",
                        path, stored, SEXTANT_VERSION, schema_version));
    }
    if (stored < 1) throw Error(path + ": the export's schema version is damaged");
}

}  // namespace sextant::store
