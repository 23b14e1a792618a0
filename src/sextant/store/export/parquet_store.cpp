// See import/export/lake.hpp for the folder's layout.

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <mutex>
#include <set>

#include "sextant/base/error.hpp"
#include "sextant/base/io/progress.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/store/export/lake_change.hpp"
#include "sextant/store/export/mend.hpp"
#include "sextant/store/export/store.hpp"

namespace sextant::store {
namespace {

using archive::all_tables;
using archive::is_there;
using archive::LakeFolder;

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

void take_out_jobs(std::span<const Entry* const> entries, const LakeFolder& folder, LakeChange& change) {
    std::map<std::string, archive::Keys> by_part;
    std::set<std::string> with_samples;
    for (const Entry* entry : entries) {
        by_part[entry->part].insert(entry->key);
        if (entry->samples > 0) with_samples.insert(entry->part);
    }
    for (const auto& [part, keys] : by_part) {
        if (table::ParquetInput(folder.path_of(Table::ledger, part)).rows() == std::ssize(keys)) {
            change.remove(part);
            continue;
        }
        for (const Table table : all_tables) {
            if (table != Table::samples || with_samples.contains(part)) change.copy(table, part, keys);
        }
        change.close_files();
    }
}

/// One new part.
class ParquetGroup final : public Group {
public:
    ParquetGroup(const LakeFolder& folder, const std::string& month, Position owner, std::mutex& old_parts)
        : folder_(folder),
          change_(folder),
          part_(fmt::format("month={}/part-{:08x}-{}", month, owner, change_.id())),
          old_parts_(old_parts) {
        // Even an empty table gets a file, so that queries find its columns.
        for (const Table table : all_tables) change_.file(table, part_);
    }

    void append(Table table, table::PackedRows& rows) override { change_.file(table, part_).write(rows); }

    void commit(std::span<const Entry* const> replaced) override {
        change_.close_files();
        std::unique_lock lock(old_parts_, std::defer_lock);
        if (!replaced.empty()) lock.lock();
        take_out_jobs(replaced, folder_, change_);
        change_.commit();
    }

private:
    const LakeFolder& folder_;
    LakeChange change_;
    std::string part_;
    std::mutex& old_parts_;
};

class ParquetStore final : public Store {
public:
    ParquetStore(const std::string& path, const Shard& shard, const Context& context)
        : folder_(path), shard_(shard) {
        claim_folder();
        lock_shard();
        // From here on, the releases that know no runs keep out.
        if (folder_.version() < archive::schema_version) mark_version();
        for (const archive::LakeCommit& commit : folder_.unfinished_commits()) finish_commit(folder_, commit);
        sweep();
        archive_ = archive::read_lake(path);
        mend(context);
    }

    [[nodiscard]] const std::shared_ptr<archive::Archive>& archive() const override { return archive_; }
    [[nodiscard]] bool takes_groups_at_once() const override { return true; }

    std::unique_ptr<Group> open_group(const std::string& month, Position owner) override {
        return std::make_unique<ParquetGroup>(folder_, month, owner, old_parts_);
    }

    void remove(std::span<const Entry* const> entries) override {
        LakeChange change(folder_);
        take_out_jobs(entries, folder_, change);
        change.commit();
    }

    std::vector<std::uint32_t> numbers_to_renew() override {
        std::vector<std::uint32_t> numbers;
        for (const archive::Part& part : archive_->parts(1)) {
            if (!part.needs_renewal) continue;
            for (const Entry& entry : archive_->entries_of(part.name)) {
                if (entry.judged_by == archive::must_be_renewed)
                    numbers.push_back(archive::number_in(entry.id));
            }
        }
        return numbers;
    }

private:
    void mark_version() const { write_file(folder_.marker(), fmt::format("{}\n", archive::schema_version)); }

    void claim_folder() const {
        // Tables are looked for first: another shard that starts now makes the marker before any of them.
        const bool has_tables = std::ranges::any_of(
            all_tables, [&](Table table) { return is_there(folder_.root() / name_of(table)); });
        if (is_there(folder_.marker()))
            return archive::check_schema_version(folder_.root(), folder_.version());
        if (has_tables) {
            throw Error(folder_.root().string() +
                        ": already holds something named as a table, but is not an export of "
                        "Sextant's\n  Name a new folder.");
        }
        make_folders(folder_.marker().parent_path());
        mark_version();
    }

    /// Locks the shard's stretch of the line as a range of bytes, so that exactly the shards that overlap
    /// exclude each other. Where the file system has no locks, that is left to the user.
    void lock_shard() {
        const std::string path = (folder_.root() / "_sextant/lock").string();
        lock_ = Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
        if (!lock_) throw_system_error(path, "write");
        struct flock range{};
        range.l_type = F_WRLCK;
        range.l_start = static_cast<off_t>(shard_.begin());
        range.l_len = static_cast<off_t>(shard_.end() - shard_.begin());
        if (::fcntl(lock_.get(), F_SETLK, &range) != 0 && (errno == EAGAIN || errno == EACCES)) {
            throw Error(folder_.root().string() +
                        ": another export is writing the same jobs here\n"
                        "  Wait for it to end. Tasks that share the work need --shard.");
        }
    }

    /// Removes what an interrupted export left of this shard's parts.
    void sweep() const {
        // The ledger comes last, so that this too may be interrupted.
        for (const Table table : all_tables) {
            for (const archive::PartFile& file : folder_.files_of(table)) {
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
    void mend(const Context& context) const {
        std::vector<archive::PartFile> parts = folder_.files_of(Table::ledger);
        std::erase_if(parts, [&](const archive::PartFile& file) {
            return !shard_.owns(file.owner) || file.path != folder_.path_of(Table::ledger, file.part);
        });
        Progress progress("Checking the export", parts.size());
        parallel_for(parts.size(), context.threads, [&](std::size_t index, unsigned /*worker*/) {
            const std::string& part = parts[index].part;
            TableSet missing;
            LakeChange change(folder_);
            for (const Table table : all_tables) {
                const std::string path = folder_.path_of(table, part);
                missing[index_of(table)] = !is_there(path);
                if (missing[index_of(table)]) {
                    change.file(table, part);
                } else if (!has_all_columns(path, schema_of(table)) &&
                           (table != Table::ledger || missing.none())) {
                    change.copy(table, part);
                }
            }
            const auto append = [&](Table table, table::PackedRows& rows) {
                change.file(table, part).write(rows);
            };
            if (missing.any()) mend_part(*archive_, part, missing, append, context.diagnostics);
            change.commit();
            progress.advance();
        });
    }

    LakeFolder folder_;
    Shard shard_;
    Descriptor lock_;
    std::shared_ptr<archive::Archive> archive_;
    std::mutex old_parts_;  ///< Two groups may both take jobs out of one.
};

}  // namespace

std::unique_ptr<Store> open_parquet_store(const std::string& folder, const Shard& shard,
                                          const Context& context) {
    return std::make_unique<ParquetStore>(folder, shard, context);
}

}  // namespace sextant::store
