// See import/export/lake.hpp for the folder's layout.

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/store/export/lake_change.hpp"
#include "sextant/store/export/rebuild.hpp"
#include "sextant/store/export/store.hpp"

namespace sextant::store {
namespace {

using exports::is_there;

/// Throws Error if the file has a column that writing it again would lose.
bool has_all_columns(const std::string& path, const table::Schema& schema) {
    const auto stored = table::ParquetInput(path).column_names();
    for (const std::string& name : stored) {
        if (std::ranges::find(schema, name, &table::Column::name) != schema.end()) continue;
        throw Error(
            fmt::format("{}: has a column '{}', which Sextant {} does not know\n"
                        "  Use a newer Sextant, or export to another place.",
                        path, name, SEXTANT_VERSION));
    }
    return stored.size() == schema.size();
}

class ParquetGroup final : public Group {
public:
    ParquetGroup(LakeTarget& folder, const std::string& month, Position owner)
        : folder_(folder),
          change_(folder),
          new_part_(fmt::format("month={}/part-{:08x}-{}", month, owner, change_.id())) {}

    void begin_jobs(const std::string& part, std::span<const Entry* const> replaced) override {
        if (!part.empty() && part != refilled_) {
            if (!refilled_.empty()) add_other_jobs(refilled_);
            refilled_ = part;
        }
        target_ = part.empty() ? new_part_ : part;
        if (!part.empty()) parts_[part].gains_jobs = true;
        for (const Entry* entry : replaced) {
            parts_[entry->part].leaving.insert(entry->key);
            parts_[entry->part].samples_change |= entry->samples > 0;
        }
    }

    void append(Table table, table::PackedRows& rows) override {
        if (table == Table::samples && target_ != new_part_) {
            if (rows.rows() == 0) return;
            parts_[target_].samples_change = true;
        }
        // Even an empty table gets a file, so that queries find its columns.
        change_.file(table, target_).write(rows);
    }

    void commit() override {
        if (!refilled_.empty()) add_other_jobs(refilled_);
        for (const auto& [name, part] : parts_) {
            if (!part.leaving.empty()) add_other_jobs(name);
        }
        change_.commit();
    }

private:
    struct StoredPart {
        exports::Keys leaving;
        bool gains_jobs = false;
        bool samples_change = false;
    };

    /// Completes a stored part with those of its jobs that stay as they are.
    void add_other_jobs(const std::string& name) {
        StoredPart& part = parts_.at(name);
        const exports::Keys keys = std::exchange(part.leaving, {});
        if (!part.gains_jobs &&
            table::ParquetInput(folder_.path_of(Table::ledger, name)).rows() == std::ssize(keys))
            return change_.remove(name);
        for (const Table table : all_tables) {
            if (table != Table::samples || part.samples_change) change_.copy(table, name, keys);
        }
        change_.close_files(name);
    }

    LakeTarget& folder_;
    LakeChange change_;
    std::string new_part_;
    std::string refilled_;  ///< The stored part whose files are open.
    std::string target_;
    std::map<std::string, StoredPart> parts_;
};

class ParquetStore final : public Store {
public:
    ParquetStore(const std::string& path, const Shard& shard, const AskAccess& access, const Context& context)
        : folder_(path), shard_(shard) {
        claim_folder(access);
        for (const Table table : all_tables) folder_.access.at(table.index) = access_of(table);
        lock_shard();
        // From here on, older releases keep out.
        if (folder_.version() < exports::schema_version) mark_version({});
        for (const exports::LakeCommit& commit : folder_.unfinished_commits()) finish_commit(folder_, commit);
        sweep();
        reader_ = exports::read_lake(path, exports::LakeLock::Role::writer);
        rebuild_parts(context);
    }

    [[nodiscard]] const std::shared_ptr<exports::ExportReader>& reader() const override { return reader_; }
    [[nodiscard]] bool takes_groups_at_once() const override { return true; }

    std::unique_ptr<Group> open_group(const std::string& month, Position owner) override {
        return std::make_unique<ParquetGroup>(folder_, month, owner);
    }

    std::int64_t rows_in(const std::string& part, Table table) override {
        return table::ParquetInput(folder_.path_of(table, part)).rows();
    }

    std::vector<std::uint32_t> numbers_to_renew() override {
        std::vector<std::uint32_t> numbers;
        for (const exports::Part& part : reader_->parts(1)) {
            if (!part.needs_renewal) continue;
            for (const Entry& entry : reader_->entries_of(part.name)) {
                if (entry.judged_by == exports::must_be_renewed)
                    numbers.push_back(exports::number_in(entry.id));
            }
        }
        return numbers;
    }

private:
    void mark_version(const Access& if_new) const {
        write_file(folder_.marker(), fmt::format("{}\n", exports::schema_version), if_new);
    }

    /// As its files have now.
    [[nodiscard]] Access access_of(Table table) const {
        for (const exports::PartFile& file : folder_.files_of(table)) {
            if (file.path == folder_.path_of(table, file.part)) return Access::like(file.path);
        }
        return Access::like(folder_.marker());
    }

    void claim_folder(const AskAccess& ask_access) const {
        // Tables are looked for first: another shard that starts now makes the marker before any of them.
        const bool has_tables = std::ranges::any_of(
            all_tables, [&](Table table) { return is_there(folder_.root() / name_of(table)); });
        if (is_there(folder_.marker()))
            return exports::check_schema_version(folder_.root(), folder_.version());
        if (has_tables) {
            throw Error(folder_.root().string() +
                        ": already holds something named as a table, but is not an export of "
                        "Sextant's\n  Name a new folder.");
        }
        const Access access = ask_access();
        access.make_folder(folder_.root());
        access.make_folder(folder_.marker().parent_path());
        mark_version(access);
    }

    /// Locks the shard's stretch of the line as a range of bytes, so that exactly the shards that overlap
    /// exclude each other. Where the file system has no locks, that is left to the user.
    void lock_shard() {
        const std::string path = folder_.lock();
        create_empty_file(path, Access::like(folder_.marker()));
        lock_ = Descriptor(::open(path.c_str(), O_RDWR | O_CLOEXEC));
        if (!lock_) throw_system_error(path, "write");
        struct flock range{};
        range.l_type = F_WRLCK;
        range.l_start = static_cast<off_t>(shard_.begin());
        range.l_len = static_cast<off_t>(shard_.end() - shard_.begin());
        if (::fcntl(lock_.get(), F_OFD_SETLK, &range) != 0 && (errno == EAGAIN || errno == EACCES)) {
            throw Error(folder_.root().string() +
                        ": another export is writing the same jobs here\n"
                        "  Wait for it to end. Tasks that share the work need --shard.");
        }
    }

    /// Removes what an interrupted export left of this shard's parts.
    void sweep() const {
        // The ledger comes last, so that this too may be interrupted.
        for (const Table table : all_tables) {
            for (const exports::PartFile& file : folder_.files_of(table)) {
                if (!shard_.owns(file.owner)) continue;
                const std::filesystem::path kind = file.path.extension();
                if (kind == ".partial" || kind == ".pending" || kind == ".new") {
                    remove_file(file.path);
                } else if (file.path == folder_.path_of(table, file.part) &&
                           !is_there(folder_.path_of(Table::ledger, file.part))) {
                    if (!is_there(folder_.pending_path_of(file.part)))
                        throw Error(lost_ledger_message(folder_, file.part));
                    remove_file(file.path);
                }
            }
        }
    }

    /// Gives each of this shard's parts every table, and every column: queries expect the same in each file.
    void rebuild_parts(const Context& context) {
        std::vector<exports::PartFile> parts = folder_.files_of(Table::ledger);
        std::erase_if(parts, [&](const exports::PartFile& file) {
            return !shard_.owns(file.owner) || file.path != folder_.path_of(Table::ledger, file.part);
        });
        Progress progress("Checking the export", parts.size());
        parallel_for(parts.size(), context.threads, [&](std::size_t index, unsigned /*worker*/) {
            const std::string& part = parts[index].part;
            TableSet missing;
            LakeChange change(folder_);
            for (const Table table : all_tables) {
                const std::string path = folder_.path_of(table, part);
                missing[table.index] = !is_there(path);
                if (missing[table.index]) {
                    change.file(table, part);
                } else if (!has_all_columns(path, schema_of(table)) &&
                           (table != Table::ledger || missing.none())) {
                    change.copy(table, part);
                }
            }
            const auto append = [&](Table table, table::PackedRows& rows) {
                change.file(table, part).write(rows);
            };
            if (missing.any()) rebuild_missing_tables(*reader_, part, missing, append, context.diagnostics);
            change.commit();
            progress.advance();
        });
    }

    LakeTarget folder_;
    Shard shard_;
    Descriptor lock_;
    std::shared_ptr<exports::ExportReader> reader_;
};

}  // namespace

std::unique_ptr<Store> open_parquet_store(const std::string& folder, const Shard& shard,
                                          const AskAccess& access, const Context& context) {
    return std::make_unique<ParquetStore>(folder, shard, access, context);
}

}  // namespace sextant::store
