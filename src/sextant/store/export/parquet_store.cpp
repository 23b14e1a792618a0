// A folder of Parquet files that many shards write at once:
//
//   _sextant/schema_version, _sextant/lock
//   TABLE/month=2026-12/part-POSITION-RANDOM.parquet
//
// A part is one file of the same name in each table and in the ledger. A job stays in its part for good, and
// only the shard that owns POSITION changes the part. The ledger's file is written first, as .pending, and
// gets its name last: until then, the part's other files may be swept away, and its changes are made again.

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <filesystem>
#include <fstream>
#include <random>
#include <unordered_set>

#include "sextant/base/error.hpp"
#include "sextant/base/io/output.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/store/export/store.hpp"
#include "sextant/table/parquet.hpp"

namespace sextant::store {
namespace {

namespace fs = std::filesystem;

void check_filesystem(const std::error_code& failure, const fs::path& path, std::string_view action) {
    if (failure) throw Error(fmt::format("{}: cannot {}: {}", path.string(), action, failure.message()));
}

bool is_there(const fs::path& path) {
    std::error_code failure;
    const bool found = fs::exists(path, failure);
    check_filesystem(failure, path, "read");
    return found;
}

void make_folders(const fs::path& folder) {
    std::error_code failure;
    fs::create_directories(folder, failure);
    check_filesystem(failure, folder, "create the folder");
}

void remove_file(const fs::path& path) {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw_system_error(path.string(), "remove");
}

std::vector<fs::path> children_of(const fs::path& folder) {
    std::vector<fs::path> children;
    std::error_code failure;
    for (fs::directory_iterator at(folder, failure), end; !failure && at != end; at.increment(failure)) {
        children.push_back(at->path());
    }
    if (failure != std::errc::no_such_file_or_directory) check_filesystem(failure, folder, "list");
    return children;
}

/// A file of a part: finished, pending or still hidden.
struct PartFile {
    fs::path path;
    std::string part;  ///< "month=2026-12/part-9e3779b9-0badcafe"
    Position owner = 0;
};

std::vector<PartFile> part_files_in(const fs::path& table_folder) {
    constexpr std::string_view prefix = "part-";
    constexpr std::size_t digits = 8;
    std::vector<PartFile> files;
    for (const fs::path& month : children_of(table_folder)) {
        if (!month.filename().string().starts_with("month=")) continue;
        for (const fs::path& path : children_of(month)) {
            std::string stem = path.filename().string();
            if (stem.starts_with('.')) stem.erase(0, 1);
            stem = stem.substr(0, stem.find('.'));
            if (!stem.starts_with(prefix) || stem.size() != prefix.size() + 2 * digits + 1) continue;
            PartFile file{path, (month.filename() / stem).string()};
            const char* position = stem.data() + prefix.size();
            if (std::from_chars(position, position + digits, file.owner, 16).ptr == position + digits) {
                files.push_back(std::move(file));
            }
        }
    }
    return files;
}

/// One table's file of the open part: the new rows, then the stored rows that were not dropped.
class PartWriter {
public:
    PartWriter(const fs::path& target, Table table)
        : schema_(schema_of(table)),
          output_(target.string()),
          writer_(table::make_parquet_writer(output_, schema_)) {}

    void drop(const std::string& key) { dropped_.insert(valid_utf8(key)); }
    void append(const table::Batch& batch) { writer_->write(batch); }

    void keep_rest_of(const fs::path& stored) {
        table::Batch kept(schema_);
        table::read_parquet(stored.string(), schema_, [&](const table::Batch& batch) {
            for (std::size_t row = 0; row < batch.rows(); ++row) {
                if (dropped_.contains(std::string(batch.column(0).text(row)))) continue;
                for (std::size_t at = 0; at < batch.width(); ++at)
                    kept.column(at).push(batch.column(at).cell(row));
            }
            append(kept);
            kept.clear();
        });
    }

    void finish() {
        writer_->finish();
        output_.flush();
        // After a node's crash, the ledger must not speak of rows that never reached the disk.
        if (::fsync(output_.descriptor()) != 0) throw_system_error(output_.name(), "sync");
    }
    void commit() { output_.commit(); }

private:
    const table::Schema& schema_;
    Output output_;
    std::unique_ptr<table::Writer> writer_;
    std::unordered_set<std::string> dropped_;
};

/// Throws Error if the file has a column that writing it again would lose.
bool has_all_columns(const fs::path& path, const table::Schema& schema) {
    const auto stored = table::parquet_column_names(path.string());
    for (const std::string& name : stored) {
        if (std::ranges::find(schema, name, &table::Column::name) != schema.end()) continue;
        throw Error(
            fmt::format("{}: has a column '{}', which Sextant {} does not know\n"
                        "  Use a newer Sextant, or export to another place.",
                        path.string(), name, SEXTANT_VERSION));
    }
    return stored.size() == schema.size();
}

class ParquetStore final : public Store {
public:
    ParquetStore(const std::string& folder, const Shard& shard) : root_(folder), shard_(shard) {
        claim_folder();
        lock_shard();
        sweep();
        add_missing_columns();
    }

    Entries read_ledger() override {
        Entries entries;
        for (const PartFile& file : part_files_in(folder_of(Table::ledger))) {
            if (file.path != path_of(Table::ledger, file.part)) continue;
            table::read_parquet(file.path.string(), schema_of(Table::ledger), [&](const table::Batch& batch) {
                for (std::size_t row = 0; row < batch.rows(); ++row) {
                    Entry& entry = entries.emplace_back(entry_at(batch, row));
                    entry.part = file.part;
                    entry.owner = file.owner;
                }
            });
        }
        return entries;
    }

private:
    [[nodiscard]] fs::path folder_of(Table table) const { return root_ / name_of(table); }
    [[nodiscard]] fs::path path_of(Table table, const std::string& part) const {
        return folder_of(table) / (part + ".parquet");
    }
    [[nodiscard]] fs::path pending_path(const std::string& part) const {
        return folder_of(Table::ledger) / (part + ".pending");
    }

    void claim_folder() const {
        const fs::path marker = root_ / "_sextant/schema_version";
        // Tables are looked for first: another shard that starts now makes the marker before any of them.
        const bool has_tables = std::any_of(all_tables.begin(), all_tables.end(),
                                            [&](Table table) { return is_there(folder_of(table)); });
        if (is_there(marker)) {
            std::int64_t version = 0;
            std::ifstream(marker) >> version;
            check_schema_version(root_.string(), version);
            if (version == schema_version) return;
        } else if (has_tables) {
            throw Error(root_.string() +
                        ": already holds something named as a table, but is not an export of "
                        "Sextant's\n  Name a new folder.");
        }
        make_folders(marker.parent_path());
        write_file(marker.string(), fmt::format("{}\n", schema_version));
    }

    /// Locks the shard's stretch of the line as a range of bytes, so that exactly the shards that overlap
    /// exclude each other. Where the file system has no locks, that is left to the user.
    void lock_shard() {
        const std::string path = (root_ / "_sextant/lock").string();
        lock_ = Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
        if (!lock_) throw_system_error(path, "write");
        struct flock range{};
        range.l_type = F_WRLCK;
        range.l_start = static_cast<off_t>(shard_.begin());
        range.l_len = static_cast<off_t>(shard_.end() - shard_.begin());
        if (::fcntl(lock_.get(), F_SETLK, &range) != 0 && (errno == EAGAIN || errno == EACCES)) {
            throw Error(root_.string() +
                        ": another export is writing the same jobs here\n"
                        "  Wait for it to end. Tasks that share the work need --shard.");
        }
    }

    /// Removes what an interrupted run left of this shard's parts.
    void sweep() const {
        // The ledger comes last, so that this too may be interrupted.
        for (const Table table : all_tables) {
            for (const PartFile& file : part_files_in(folder_of(table))) {
                if (!shard_.owns(file.owner)) continue;
                if (file.path.extension() == ".partial" || file.path.extension() == ".pending") {
                    remove_file(file.path);
                } else if (file.path == path_of(table, file.part) &&
                           !is_there(path_of(Table::ledger, file.part))) {
                    if (!is_there(pending_path(file.part))) {
                        throw Error(
                            fmt::format("{}: is missing, so the jobs of that part would be added twice\n"
                                        "  Restore it, or delete the part's files from every table.",
                                        path_of(Table::ledger, file.part).string()));
                    }
                    remove_file(file.path);
                }
            }
        }
    }

    /// Queries over a table's files expect the same columns in each. A file keeps its rows, so this may be
    /// interrupted at any point.
    void add_missing_columns() const {
        for (const Table table : all_tables) {
            for (const PartFile& file : part_files_in(folder_of(table))) {
                if (!shard_.owns(file.owner) || file.path != path_of(table, file.part)) continue;
                if (has_all_columns(file.path, schema_of(table))) continue;
                PartWriter widened(file.path, table);
                widened.keep_rest_of(file.path);
                widened.finish();
                widened.commit();
            }
        }
    }

    [[nodiscard]] bool group_takes(const Entry& entry) const override {
        return part_is_new_ ? entry.part.empty() && month_of(entry) == month_ : entry.part == part_;
    }

    void open_group(const Entry& first) override {
        part_is_new_ = first.part.empty();
        month_ = month_of(first);
        part_ = part_is_new_
                    ? fmt::format("month={}/part-{:08x}-{:08x}", month_, first.owner, std::random_device()())
                    : first.part;
        // Even an empty table gets a file, so that queries find its columns.
        if (part_is_new_) {
            for (const Table table : all_tables) writer(table);
        }
    }

    void drop(Table table, const Entry& entry) override {
        if (!part_is_new_) writer(table).drop(entry.key);
    }

    void append(Table table, const table::Batch& batch) override { writer(table).append(batch); }

    void commit_group() override {
        for (const Table table : all_tables) {
            const auto& file = writers_[index_of(table)];
            if (!file) continue;
            if (is_there(path_of(table, part_))) file->keep_rest_of(path_of(table, part_));
            file->finish();
        }
        std::exchange(writers_[index_of(Table::ledger)], nullptr)->commit();
        for (auto& file : writers_) {
            if (file) std::exchange(file, nullptr)->commit();
        }
        const fs::path ledger = path_of(Table::ledger, part_);
        if (::rename(pending_path(part_).c_str(), ledger.c_str()) != 0)
            throw_system_error(ledger.string(), "replace");
    }

    PartWriter& writer(Table table) {
        auto& file = writers_[index_of(table)];
        if (!file) {
            const fs::path target = table == Table::ledger ? pending_path(part_) : path_of(table, part_);
            make_folders(target.parent_path());
            file = std::make_unique<PartWriter>(target, table);
        }
        return *file;
    }

    fs::path root_;
    Shard shard_;
    Descriptor lock_;
    std::string part_;
    std::string month_;
    bool part_is_new_ = false;
    std::array<std::unique_ptr<PartWriter>, table_count> writers_;
};

}  // namespace

std::unique_ptr<Store> open_parquet_store(const std::string& folder, const Shard& shard) {
    return std::make_unique<ParquetStore>(folder, shard);
}

}  // namespace sextant::store
