#pragma once

#include <bitset>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "sextant/store/export/ledger.hpp"
#include "sextant/store/export/schema.hpp"

namespace sextant::store {

using TableSet = std::bitset<table_count>;

/// Where an export is kept. Jobs are committed in groups, and whatever was not committed is lost whole.
class Store {
public:
    Store();
    virtual ~Store() = default;

    /// Every stored job, whichever shard it belongs to.
    virtual Entries read_ledger() = 0;

    /// Drops a job's stored rows from the `replaced` tables. Jobs of one part, and new jobs of one month,
    /// must come together.
    void begin_job(const Entry& entry, TableSet replaced);
    /// Where the job's next few rows go. Ask again for each few.
    table::Batch& rows(Table table);
    void end_job(const Entry& entry);

    void commit();

protected:
    /// False if the open group must be committed before this job.
    [[nodiscard]] virtual bool group_takes(const Entry& entry) const = 0;
    virtual void open_group(const Entry& first) = 0;
    virtual void drop(Table table, const Entry& entry) = 0;
    virtual void append(Table table, const table::Batch& batch) = 0;
    virtual void commit_group() = 0;

private:
    void flush(Table table);

    std::vector<table::Batch> pending_;
    bool group_is_open_ = false;
    std::size_t rows_in_group_ = 0;
    std::chrono::steady_clock::time_point group_opened_;
};

/// "2026-12", in UTC, or "unknown".
std::string month_of(const Entry& entry);

/// Throws Error for an export that a later release wrote.
void check_schema_version(const std::string& path, std::int64_t stored);

/// These create what is missing, and throw Error for what is not an export.
std::unique_ptr<Store> open_sqlite_store(const std::string& path);
std::unique_ptr<Store> open_parquet_store(const std::string& folder, const Shard& shard);

}  // namespace sextant::store
