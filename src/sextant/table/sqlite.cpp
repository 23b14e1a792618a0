#include "sextant/table/sqlite.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <set>

#include "sextant/base/error.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::table {
namespace {

constexpr int longest_lock_wait_ms = 10 * 60 * 1000;

std::string sql_name(std::string_view name) {
    std::string quoted = "\"";
    for (const char character : name) quoted.append(character == '"' ? 2 : 1, character);
    return quoted + '"';
}

std::string_view sql_type(Type type) {
    if (type == Type::text || type == Type::instant) return "TEXT";
    return type == Type::real ? "REAL" : "INTEGER";
}

Cell selected_cell(sqlite3_stmt* statement, int index, Type type) {
    if (sqlite3_column_type(statement, index) == SQLITE_NULL) return {};
    if (type == Type::real) return sqlite3_column_double(statement, index);
    if (type != Type::text) return sqlite3_column_int64(statement, index);
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, index));
    return std::string_view(text, static_cast<std::size_t>(sqlite3_column_bytes(statement, index)));
}

}  // namespace

void Database::Release::operator()(sqlite3* connection) const {
    sqlite3_close_v2(connection);
}
void Database::Release::operator()(sqlite3_stmt* statement) const {
    sqlite3_finalize(statement);
}

Database::Database(std::string path) : path_(std::move(path)) {
    // Some builds of SQLite would take a name such as "file:x.sqlite" for a URI.
    const std::string plain = path_.starts_with('/') ? path_ : "./" + path_;
    sqlite3* connection = nullptr;
    const int status =
        sqlite3_open_v2(plain.c_str(), &connection,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(connection);
    if (status != SQLITE_OK) fail();
    sqlite3_busy_timeout(connection, longest_lock_wait_ms);
}

void Database::execute(const std::string& sql, std::initializer_list<Cell> values) {
    sqlite3_stmt* statement = prepare(sql);
    int position = 0;
    for (const Cell& value : values) bind(statement, ++position, value);
    if (step(statement)) sqlite3_reset(statement);
}

std::int64_t Database::integer(const std::string& sql) {
    sqlite3_stmt* statement = prepare(sql);
    if (!step(statement)) throw Error(fmt::format("{}: no answer to {}", path_, sql));
    const std::int64_t value = sqlite3_column_int64(statement, 0);
    sqlite3_reset(statement);
    return value;
}

void Database::create_table(const std::string& name, const Schema& schema) {
    std::string sql = fmt::format("CREATE TABLE {} (\n", sql_name(name));
    for (const Column& column : schema) {
        sql += fmt::format("  {} {}{} -- {}\n", sql_name(column.name), sql_type(column.type),
                           &column == &schema.back() ? "" : ",", printable(column.meaning));
    }
    execute(sql + ")");
}

void Database::add_missing_columns(const std::string& name, const Schema& schema) {
    std::set<std::string> present;
    sqlite3_stmt* statement = prepare("SELECT name FROM pragma_table_info(?)");
    bind(statement, 1, std::string_view(name));
    while (step(statement)) present.emplace(selected_cell(statement, 0, Type::text).text().value_or(""));
    for (const Column& column : schema) {
        if (present.contains(column.name)) continue;
        execute(fmt::format("ALTER TABLE {} ADD COLUMN {} {}", sql_name(name), sql_name(column.name),
                            sql_type(column.type)));
    }
}

void Database::insert(const std::string& name, const Schema& schema, const Batch& batch) {
    if (batch.rows() == 0) return;
    std::string names;
    std::string marks;
    for (const Column& column : schema) {
        names += (names.empty() ? "" : ",") + sql_name(column.name);
        marks += marks.empty() ? "" : ",";
        marks += column.type == Type::instant ? "datetime(?,'unixepoch')" : "?";
    }
    sqlite3_stmt* statement =
        prepare(fmt::format("INSERT INTO {} ({}) VALUES ({})", sql_name(name), names, marks));
    for (std::size_t row = 0; row < batch.rows(); ++row) {
        for (std::size_t index = 0; index < batch.width(); ++index) {
            bind(statement, static_cast<int>(index) + 1, batch.column(index).cell(row));
        }
        step(statement);
    }
}

void Database::read(const std::string& name, const Schema& schema,
                    const std::function<void(const Batch&)>& take) {
    std::string names;
    for (const Column& column : schema) {
        // Without the table's name, SQLite would take a missing column for a string.
        const std::string stored = sql_name(name) + "." + sql_name(column.name);
        names += names.empty() ? "" : ",";
        names += column.type == Type::instant ? fmt::format("strftime('%s',{})", stored) : stored;
    }
    sqlite3_stmt* statement = prepare(fmt::format("SELECT {} FROM {}", names, sql_name(name)));
    Batch batch(schema);
    while (step(statement)) {
        for (std::size_t index = 0; index < schema.size(); ++index) {
            batch.column(index).push(selected_cell(statement, static_cast<int>(index), schema[index].type));
        }
        if (batch.rows() == rows_per_batch) {
            take(batch);
            batch.clear();
        }
    }
    take(batch);
}

sqlite3_stmt* Database::prepare(const std::string& sql) {
    auto& kept = statements_[sql];
    if (!kept) {
        sqlite3_stmt* statement = nullptr;
        if (sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr) != SQLITE_OK) fail();
        kept.reset(statement);
    }
    return kept.get();
}

void Database::bind(sqlite3_stmt* statement, int position, const Cell& cell) {
    int status = SQLITE_OK;
    if (const auto* whole = std::get_if<std::int64_t>(&cell.value())) {
        status = sqlite3_bind_int64(statement, position, *whole);
    } else if (const auto* real = std::get_if<double>(&cell.value())) {
        status = sqlite3_bind_double(statement, position, *real);
    } else if (const auto text = cell.text()) {
        const std::string valid = valid_utf8(*text);
        status = sqlite3_bind_text64(statement, position, valid.c_str(), valid.size(), SQLITE_TRANSIENT,
                                     SQLITE_UTF8);
    } else {
        status = sqlite3_bind_null(statement, position);
    }
    if (status != SQLITE_OK) fail();
}

bool Database::step(sqlite3_stmt* statement) {
    if (sqlite3_step(statement) == SQLITE_ROW) return true;
    // Repeats the step's failure, if it had one.
    if (sqlite3_reset(statement) != SQLITE_OK) fail();
    return false;
}

void Database::fail() const {
    const int code = sqlite3_extended_errcode(connection_.get());
    if (code == SQLITE_IOERR_LOCK || code == SQLITE_IOERR_RDLOCK || code == SQLITE_IOERR_CHECKRESERVEDLOCK) {
        throw Error(path_ +
                    ": cannot lock it: the file system seems to have no locks, which SQLite needs\n"
                    "  Write it to a local disk, or export to a Parquet folder.");
    }
    throw Error(fmt::format("{}: {}", path_, sqlite3_errmsg(connection_.get())));
}

}  // namespace sextant::table
