#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <vector>

#include "sextant/base/error.hpp"
#include "sextant/base/io/descriptor.hpp"
#include "sextant/base/io/paths.hpp"
#include "sextant/import/export/database.hpp"
#include "sextant/store/export/rebuild.hpp"
#include "sextant/store/export/store.hpp"

namespace sextant::store {
namespace {

using table::Database;

/// What was read must not change before what follows from it is written, so the lock is taken again at once.
void commit_and_go_on(Database& database) {
    database.execute("COMMIT");
    database.execute("BEGIN IMMEDIATE");
}

class SqliteGroup final : public Group {
public:
    explicit SqliteGroup(Database& database) : database_(database) {
        for (const Table table : all_tables)
            last_old_row_.at(table.index) = database.integer("SELECT max(rowid) FROM " + name_of(table));
    }

    void begin_jobs(const std::string& /*part*/, std::span<const Entry* const> replaced) override {
        replaced_.insert(replaced_.end(), replaced.begin(), replaced.end());
    }

    void append(Table table, table::PackedRows& rows) override {
        database_.insert(name_of(table), schema_of(table), rows);
        for (std::size_t row = 0; table == Table::ledger && row < rows.rows(); ++row)
            keys_.emplace_back(rows.columns.front().text(row));
    }

    // Old rows go last, as the new samples may be copied from them.
    void commit() override {
        // A job that seemed new may have been added by another export, between two of our transactions.
        std::erase_if(keys_, [&](const std::string& key) {
            return database_.integer("SELECT count(*) FROM _ledger WHERE job_key = ?",
                                     {std::string_view(key)}) == 1;
        });
        for (const Entry* entry : replaced_) keys_.push_back(entry->key);
        for (const Table table : all_tables) {
            const std::string sql = "DELETE FROM " + name_of(table) + " WHERE job_key = ? AND rowid <= ?";
            for (const std::string_view key : keys_)
                database_.execute(sql, {key, last_old_row_.at(table.index)});
        }
        commit_and_go_on(database_);
    }

private:
    Database& database_;
    std::array<std::int64_t, all_tables.size()> last_old_row_{};
    std::vector<std::string> keys_;
    std::vector<const Entry*> replaced_;
};

class SqliteStore final : public Store {
public:
    // All of this is one transaction.
    SqliteStore(const std::string& path, const Context& context)
        : database_(std::make_shared<Database>(path)) {
        share_journal_like(follow_links(path));
        database_->execute("BEGIN IMMEDIATE");
        if (database_->integer("PRAGMA application_id") == exports::sextant_application_id) {
            exports::check_schema_version(path, database_->integer("PRAGMA user_version"));
            check_new_names(path);
            reader_ = exports::read_database(path, database_);
            rebuild_parts(context.diagnostics);
        } else if (database_->integer("SELECT count(*) FROM sqlite_master") == 0) {
            database_->execute(fmt::format("PRAGMA application_id = {}", exports::sextant_application_id));
            for (const Table table : all_tables) database_->create_table(name_of(table), schema_of(table));
            reader_ = exports::read_database(path, database_);
        } else {
            throw Error(path + ": is a database, but not an export of Sextant's\n  Name a new file.");
        }
        create_indexes();
        if (database_->integer("PRAGMA user_version") != exports::schema_version)
            database_->execute(fmt::format("PRAGMA user_version = {}", exports::schema_version));
        database_->execute("COMMIT");
        share_journal_like(follow_links(path));
        database_->execute("BEGIN IMMEDIATE");
    }

    ~SqliteStore() override {
        if (!keeps_journal_) return;
        try {
            database_->execute("ROLLBACK");
            database_->execute("PRAGMA journal_mode = DELETE");
        } catch (const Error&) {
            return;  // An empty journal does no harm.
        }
    }

    [[nodiscard]] const std::shared_ptr<exports::ExportReader>& reader() const override { return reader_; }
    [[nodiscard]] bool takes_groups_at_once() const override { return false; }

    std::unique_ptr<Group> open_group(const std::string& /*month*/, Position /*owner*/) override {
        return std::make_unique<SqliteGroup>(*database_);
    }

    std::vector<std::uint32_t> numbers_to_renew() override {
        const table::Schema schema{{"job_number", table::Type::integer}};
        table::PackedRows rows(schema);
        const std::string from = fmt::format("FROM _ledger WHERE judged_by = {}", exports::must_be_renewed);
        database_->select("_ledger", schema, from)({}, rows, {});
        return {rows.columns.front().integers.begin(), rows.columns.front().integers.end()};
    }

private:
    /// What has such a name in an older export is the user's, and we would change and delete its rows.
    void check_new_names(const std::string& path) {
        constexpr std::int64_t first_with_recording_tables = 4;
        if (database_->integer("PRAGMA user_version") >= first_with_recording_tables) return;
        for (const Table table : tables_of_recordings) {
            if (database_->columns_of(name_of(table)).empty()) continue;
            throw Error(
                fmt::format("{}: has a table or view of yours named {}, a name that exports now use\n"
                            "  Rename it, and export again.",
                            path, table.name));
        }
    }

    /// SQLite gives its journal the database's mode, but the writer's group. So we make one, which it keeps.
    void share_journal_like(const std::string& path) {
        // It removes the journal of an empty database.
        if (keeps_journal_ || database_->integer("PRAGMA page_count") == 0) return;
        const Access access = Access::like(path);
        if ((access.mode & 0070) == 0 || (access.group == ::getegid() && access.list == "") ||
            database_->integer("SELECT journal_mode = 'wal' FROM pragma_journal_mode") == 1)
            return;
        database_->execute("PRAGMA journal_mode = TRUNCATE");
        create_empty_file(path + "-journal", access);
        keeps_journal_ = true;
    }

    void create_indexes() {
        const auto create = [&](const std::string& index, const std::string& on) {
            database_->execute(fmt::format("CREATE INDEX IF NOT EXISTS {} ON {}", index, on));
        };
        for (const Table table : all_tables)
            create(name_of(table) + "_by_job", name_of(table) + " (job_key)");
        create("_ledger_by_number", "_ledger (job_number)");
        create("_ledger_by_raw_id", "_ledger (raw_id) WHERE raw_id <> job_number");
        create("_ledger_to_renew",
               fmt::format("_ledger (job_number) WHERE judged_by = {}", exports::must_be_renewed));
    }

    /// Whether the other tables show that it should have rows.
    bool was_emptied(Table table) {
        const auto has_rows = [&](const std::string& from) {
            return database_->integer("SELECT EXISTS (SELECT 1 FROM " + from + ")") != 0;
        };
        if (has_rows(name_of(table))) return false;
        if (table == Table::steps)
            return !database_->columns_of("_run_steps").empty() && has_rows("_run_steps");
        if (table == Table::runs) return has_rows("_ledger WHERE record_as_of IS NOT NULL");
        if (table == Table::samples)
            return !database_->columns_of("_profiles").empty() && has_rows("_profiles") &&
                   has_rows("_ledger WHERE samples > 0");
        return table == Table::jobs && has_rows("_ledger");
    }

    /// New rows wait in tables of their own, so that what is missing stays so until every part has been read.
    void rebuild_parts(Diagnostics& diagnostics) {
        TableSet missing;
        for (const Table table : all_tables) {
            if (!database_->columns_of(name_of(table)).empty() && was_emptied(table))
                database_->execute("DROP TABLE " + name_of(table));
            missing[table.index] = database_->columns_of(name_of(table)).empty();
            if (!missing[table.index]) database_->add_missing_columns(name_of(table), schema_of(table));
        }
        if (missing.none()) return;
        const auto waiting_name = [](Table table) { return "_new" + name_of(table); };
        std::vector<Table> made(all_tables.begin(), all_tables.end());
        std::erase_if(made, [&](Table table) { return !missing[table.index] && table != Table::ledger; });
        for (const Table table : made) database_->create_table(waiting_name(table), schema_of(table));
        const auto append = [&](Table table, table::PackedRows& rows) {
            database_->insert(waiting_name(table), schema_of(table), rows);
        };
        for (const exports::Part& part : reader_->parts(1))
            rebuild_missing_tables(*reader_, part.name, missing, append, diagnostics);
        // Users' views must neither follow a renamed table nor be checked while one is away.
        database_->execute("PRAGMA legacy_alter_table = ON");
        database_->execute("DROP TABLE _ledger");
        for (const Table table : made)
            database_->execute(
                fmt::format("ALTER TABLE {} RENAME TO {}", waiting_name(table), name_of(table)));
    }

    std::shared_ptr<Database> database_;
    std::shared_ptr<exports::ExportReader> reader_;
    bool keeps_journal_ = false;
};

}  // namespace

void create_empty_file(const std::string& path, const Access& access) {
    const Descriptor file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file && errno != EEXIST) throw_system_error(path, "write");
    if (file) access.give_to(file.get());
}

std::unique_ptr<Store> open_sqlite_store(const std::string& path, const AskAccess& access,
                                         const Context& context) {
    struct stat existing{};
    const bool existed = ::stat(path.c_str(), &existing) == 0;
    if (existed && !S_ISREG(existing.st_mode)) {
        throw Error(path + ": cannot write: not a regular file");
    }
    if (!existed) create_empty_file(follow_links(path), access());
    try {
        return std::make_unique<SqliteStore>(path, context);
    } catch (const Error&) {
        if (!existed && ::stat(path.c_str(), &existing) == 0 && existing.st_size == 0) ::unlink(path.c_str());
        throw;
    }
}

}  // namespace sextant::store
