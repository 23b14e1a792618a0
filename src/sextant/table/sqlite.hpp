#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>

#include "sextant/table/batch.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace sextant::table {

/// An SQLite file. Instants are stored as UTC text ("2026-12-25 11:39:26"), which SQLite's date functions
/// read and which sorts by time; booleans as 0 and 1. A transaction left open is rolled back.
class Database {
public:
    /// Creates the file if need be. Waits for other writers.
    explicit Database(std::string path);

    /// Runs one statement, with a value for each `?`.
    void execute(const std::string& sql, std::initializer_list<Cell> values = {});
    /// The first value of a query's first row.
    [[nodiscard]] std::int64_t integer(const std::string& sql);

    /// The columns' meanings go in as comments, which `.schema` shows.
    void create_table(const std::string& name, const Schema& schema);
    /// Those that the table lacks go at its end, and are NULL in its rows.
    void add_missing_columns(const std::string& name, const Schema& schema);
    void insert(const std::string& name, const Schema& schema, const Batch& batch);
    /// Reads the schema's columns of a table.
    void read(const std::string& name, const Schema& schema, const std::function<void(const Batch&)>& take);

private:
    struct Release {
        void operator()(sqlite3* connection) const;
        void operator()(sqlite3_stmt* statement) const;
    };

    sqlite3_stmt* prepare(const std::string& sql);
    void bind(sqlite3_stmt* statement, int position, const Cell& cell);
    /// True if there is a row. Otherwise the statement is ready for its next use.
    bool step(sqlite3_stmt* statement);
    [[noreturn]] void fail() const;

    std::string path_;
    std::unique_ptr<sqlite3, Release> connection_;
    std::map<std::string, std::unique_ptr<sqlite3_stmt, Release>> statements_;
};

}  // namespace sextant::table
