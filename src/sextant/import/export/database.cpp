#include "sextant/import/export/database.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"

namespace sextant::exports {
namespace {

/// A part is so many row ids of the ledger, and is named by the first.
constexpr std::int64_t ledger_rows_per_part = 65'536;

class DatabaseReader final : public ExportReader {
public:
    DatabaseReader(const std::string& path, std::shared_ptr<table::Database> database)
        : ExportReader(path), database_(std::move(database)) {
        if (database_->columns_of(name_of(Table::ledger)).empty())
            throw Error(path + ": its table _ledger is missing, so its jobs cannot be found");
    }

    std::vector<Part> parts(unsigned /*threads*/) override {
        std::vector<Part> parts;
        const std::int64_t end = database_->integer("SELECT max(rowid) FROM _ledger");
        for (std::int64_t first = 1; first <= end; first += ledger_rows_per_part) {
            const auto of_part = [&](std::string_view expression) {
                return database_->integer(
                    fmt::format("SELECT {} FROM _ledger WHERE rowid >= ? AND rowid < ?", expression),
                    {first, first + ledger_rows_per_part});
            };
            Part part{.name = std::to_string(first), .jobs = of_part("count(*)")};
            // A time that some job lacks comes as 0.
            if (const Instant time = of_part("min(first) * (count(first) = count(*))"); time > 0)
                part.first = time;
            if (const Instant time = of_part("max(last) * (count(last) = count(*))"); time > 0)
                part.last = time;
            if (part.jobs > 0) parts.push_back(std::move(part));
        }
        return parts;
    }

    Entries find(const JobNumbers& numbers, unsigned /*threads*/) override {
        Entries entries;
        const table::TakeRows take = [&](const table::PackedRows& rows) {
            for (Entry& entry : entries_in(rows)) {
                if (numbers.has(number_in(entry.id)) || numbers.has(entry.raw_id.value_or(-1)))
                    entries.push_back(std::move(entry));
            }
        };
        table::PackedRows rows(ledger_schema());
        const auto select = [&](const char* where) {
            return database_->select(name_of(Table::ledger), ledger_schema(),
                                     fmt::format("FROM _ledger {}", where));
        };
        if (predates_runs({})) {
            select("")({}, rows, take);
        } else {
            const auto by_number = select("WHERE job_number BETWEEN ? AND ?");
            const auto by_raw_id = select("WHERE raw_id BETWEEN ? AND ? AND raw_id <> job_number");
            for (const auto& [lowest, highest] : stretches_of(numbers)) {
                by_number({lowest, highest}, rows, take);
                by_raw_id({lowest, highest}, rows, take);
            }
        }
        take(rows);
        std::ranges::stable_sort(entries, {}, &Entry::key);
        const auto twice = std::ranges::unique(entries, {}, &Entry::key);
        entries.erase(twice.begin(), twice.end());
        return entries;
    }

    bool read(const std::string& part, Table table, const table::Schema& schema, const Keys* keys,
              const table::TakeRows& take) override {
        const std::string name = name_of(table);
        if (database_->columns_of(name).empty()) return false;
        table::PackedRows rows(schema);
        if (keys != nullptr) {
            const auto select =
                database_->select(name, schema, "FROM " + name + " WHERE job_key = ? ORDER BY rowid");
            for (const std::string_view key : std::set(keys->begin(), keys->end())) select({key}, rows, take);
        } else {
            const std::int64_t first = parse_integer(part).value_or(0);
            const std::string from = fmt::format(
                "FROM _ledger AS entry CROSS JOIN {0} ON {0}.job_key = entry.job_key "
                "WHERE entry.rowid >= ? AND entry.rowid < ? ORDER BY entry.rowid, {0}.rowid",
                name);
            database_->select(name, schema, from)({first, first + ledger_rows_per_part}, rows, take);
        }
        take(rows);
        return true;
    }

    JobSamples samples_of(const Entry& entry) override {
        if (database_->columns_of(name_of(Table::samples)).empty()) return {};
        const std::string_view key = entry.key;
        const std::int64_t offset =
            database_->integer("SELECT min(rowid) FROM samples WHERE job_key = ?", {key});
        const auto select = [database = database_, offset, key = entry.key](const table::Schema& schema) {
            const auto between = database->select(
                name_of(Table::samples), schema,
                "FROM samples WHERE rowid >= ? AND rowid < ? AND +job_key = ? ORDER BY rowid");
            return [database, between, offset, key](std::int64_t first, std::int64_t count,
                                                    table::PackedRows& rows) {
                between({offset + first, offset + first + count, std::string_view(key)}, rows, {});
            };
        };
        return {database_->integer("SELECT count(*) FROM samples WHERE job_key = ?", {key}), select};
    }

    bool may_have_samples(const std::string& /*part*/) override {
        return !database_->columns_of(name_of(Table::samples)).empty() &&
               database_->integer("SELECT EXISTS (SELECT 1 FROM samples)") != 0;
    }

    bool predates_runs(const std::string& /*part*/) override {
        return database_->integer("PRAGMA user_version") < 3;
    }

private:
    /// Numbers that lie close together are asked for together.
    static std::vector<std::pair<std::int64_t, std::int64_t>> stretches_of(const JobNumbers& numbers) {
        constexpr std::int64_t largest_gap = 4;
        std::vector<std::pair<std::int64_t, std::int64_t>> stretches;
        for (const std::int64_t number : numbers.all()) {
            if (stretches.empty() || number - stretches.back().second > largest_gap)
                stretches.emplace_back(number, number);
            stretches.back().second = number;
        }
        return stretches;
    }

    std::shared_ptr<table::Database> database_;
};

}  // namespace

std::shared_ptr<ExportReader> read_database(const std::string& path) {
    auto database = std::make_shared<table::Database>(path, table::Database::Use::read);
    if (database->integer("PRAGMA application_id") != sextant_application_id)
        throw Error(path + ": is a database, but not an export of Sextant's");
    check_schema_version(path, database->integer("PRAGMA user_version"));
    return read_database(path, std::move(database));
}

std::shared_ptr<ExportReader> read_database(const std::string& path,
                                            std::shared_ptr<table::Database> database) {
    return std::make_shared<DatabaseReader>(path, std::move(database));
}

}  // namespace sextant::exports
