#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sextant/base/error.hpp"
#include "sextant/store/export/store.hpp"
#include "sextant/table/sqlite.hpp"

namespace sextant::store {
namespace {

constexpr std::int64_t sextant_application_id = 0x53585441;  // "SXTA"

/// A group of jobs is one transaction.
class SqliteStore final : public Store {
public:
    explicit SqliteStore(const std::string& path) : database_(path) {
        database_.execute("BEGIN IMMEDIATE");
        if (database_.integer("PRAGMA application_id") == sextant_application_id) {
            const std::int64_t stored = database_.integer("PRAGMA user_version");
            check_schema_version(path, stored);
            for (const Table table : all_tables)
                database_.add_missing_columns(name_of(table), schema_of(table));
            if (stored < schema_version) mark_version();
        } else if (database_.integer("SELECT count(*) FROM sqlite_master") == 0) {
            create_tables();
        } else {
            throw Error(path + ": is a database, but not an export of Sextant's\n  Name a new file.");
        }
        database_.execute("COMMIT");
    }

    Entries read_ledger() override {
        Entries entries;
        database_.read(name_of(Table::ledger), schema_of(Table::ledger), [&](const table::Batch& batch) {
            for (std::size_t row = 0; row < batch.rows(); ++row) entries.push_back(entry_at(batch, row));
        });
        return entries;
    }

private:
    void mark_version() { database_.execute(fmt::format("PRAGMA user_version = {}", schema_version)); }

    void create_tables() {
        database_.execute(fmt::format("PRAGMA application_id = {}", sextant_application_id));
        mark_version();
        for (const Table table : all_tables) {
            database_.create_table(name_of(table), schema_of(table));
            database_.execute(fmt::format("CREATE INDEX {0}_by_job ON {0} (job_key)", name_of(table)));
        }
    }

    [[nodiscard]] bool group_takes(const Entry& /*entry*/) const override { return true; }
    void open_group(const Entry& /*first*/) override { database_.execute("BEGIN IMMEDIATE"); }

    // Also for a job that seems new: another export may have added it since the ledger was read.
    void drop(Table table, const Entry& entry) override {
        database_.execute(fmt::format("DELETE FROM {} WHERE job_key = ?", name_of(table)), {entry.key});
    }

    void append(Table table, const table::Batch& batch) override {
        database_.insert(name_of(table), schema_of(table), batch);
    }

    void commit_group() override { database_.execute("COMMIT"); }

    table::Database database_;
};

}  // namespace

std::unique_ptr<Store> open_sqlite_store(const std::string& path) {
    struct stat existing{};
    const bool existed = ::stat(path.c_str(), &existing) == 0;
    if (existed && !S_ISREG(existing.st_mode)) {
        throw Error(path + ": cannot write: not a regular file");
    }
    try {
        return std::make_unique<SqliteStore>(path);
    } catch (const Error&) {
        // SQLite creates the file before it tries to lock it.
        if (!existed && ::stat(path.c_str(), &existing) == 0 && existing.st_size == 0) ::unlink(path.c_str());
        throw;
    }
}

}  // namespace sextant::store
