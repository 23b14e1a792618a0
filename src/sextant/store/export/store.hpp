#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/io/access.hpp"
#include "sextant/import/export/reader.hpp"
#include "sextant/store/export/matching.hpp"
#include "sextant/store/export/schema.hpp"
#include "sextant/store/export/shard.hpp"

namespace sextant::store {

/// Jobs of one month that are committed together. Unless that happens, nothing of them is stored.
class Group {
public:
    virtual ~Group() = default;
    /// Says where the next jobs belong: in this stored part, or if it is empty in a new one. They take the
    /// place of `replaced`. The jobs of one stored part must come together.
    virtual void begin_jobs(const std::string& part, std::span<const Entry* const> replaced) = 0;
    virtual void append(Table table, table::PackedRows& rows) = 0;
    virtual void commit() = 0;
};

/// Where an export is kept. Opening it brings an older or incomplete one up to date.
class Store {
public:
    virtual ~Store() = default;

    /// Reads what is stored, and what has been committed since.
    [[nodiscard]] virtual const std::shared_ptr<exports::ExportReader>& reader() const = 0;
    /// Whether several groups may be open at once, each on its own thread and with stored parts of its own.
    [[nodiscard]] virtual bool takes_groups_at_once() const = 0;
    virtual std::unique_ptr<Group> open_group(const std::string& month, Position owner) = 0;
    /// How many rows a stored part has in a table.
    virtual std::int64_t rows_in(const std::string& /*part*/, Table /*table*/) { return 0; }
    /// The numbers of the jobs that are judged_by must_be_renewed.
    virtual std::vector<std::uint32_t> numbers_to_renew() = 0;
};

using AskAccess = std::function<Access()>;

/// These create what is missing, and throw Error for what is not an export. Only a new one asks for `access`.
std::unique_ptr<Store> open_sqlite_store(const std::string& path, const AskAccess& access,
                                         const Context& context);
std::unique_ptr<Store> open_parquet_store(const std::string& folder, const Shard& shard,
                                          const AskAccess& access, const Context& context);

/// Unless it exists. Throws Error.
void create_empty_file(const std::string& path, const Access& access);

}  // namespace sextant::store
