#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/export/archive.hpp"
#include "sextant/store/export/matching.hpp"
#include "sextant/store/export/schema.hpp"
#include "sextant/store/export/shard.hpp"

namespace sextant::store {

/// Jobs of one month that are committed together. Unless that happens, nothing of them is stored.
class Group {
public:
    virtual ~Group() = default;
    virtual void append(Table table, table::PackedRows& rows) = 0;
    /// At the same stroke, the stored jobs that they replace are taken out.
    virtual void commit(std::span<const Entry* const> replaced) = 0;
};

/// Where an export is kept. Opening it brings an older or incomplete one up to date.
class Store {
public:
    virtual ~Store() = default;

    /// Reads what is stored, and what has been committed since.
    [[nodiscard]] virtual const std::shared_ptr<archive::Archive>& archive() const = 0;
    /// Whether several groups may be open at once, each on its own thread.
    [[nodiscard]] virtual bool takes_groups_at_once() const = 0;
    virtual std::unique_ptr<Group> open_group(const std::string& month, Position owner) = 0;
    /// Takes out jobs that others have absorbed.
    virtual void remove(std::span<const Entry* const> entries) = 0;
    /// The numbers of the jobs that are judged_by must_be_renewed.
    virtual std::vector<std::uint32_t> numbers_to_renew() = 0;
};

/// These create what is missing, and throw Error for what is not an export.
std::unique_ptr<Store> open_sqlite_store(const std::string& path, const Context& context);
std::unique_ptr<Store> open_parquet_store(const std::string& folder, const Shard& shard,
                                          const Context& context);

}  // namespace sextant::store
