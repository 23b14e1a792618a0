#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "sextant/import/export/lake_lock.hpp"
#include "sextant/import/export/reader.hpp"

// An export as a folder of Parquet files, which many shards write at once:
//
//   _sextant/schema_version, _sextant/lock, _sextant/commit-ID
//   TABLE/month=2026-12/part-POSITION-RANDOM.parquet
//
// A part is one file of the same name in each table, and only the shard that owns POSITION changes it. The
// files of a change are first written as .NAME.ID.new. It takes effect when commit-ID appears, which lists
// the parts, and anyone may then finish it. Other programs see the files take their names one by one. So a
// job that changes stays in its part if it can, and otherwise leaves that before it shows in another.
namespace sextant::exports {

/// A file of a part: finished, or still hidden.
struct PartFile {
    std::filesystem::path path;
    std::string part;  ///< "month=2026-12/part-9e3779b9-0badcafe"
    std::uint32_t owner = 0;
};

struct LakeCommit {
    std::string id;
    std::vector<std::string> written;  ///< Parts, of which some or all files are new.
    std::vector<std::string> removed;

    [[nodiscard]] std::string text() const;
};

/// Where things are in the folder.
class LakeFolder {
public:
    explicit LakeFolder(std::filesystem::path root) : root_(std::move(root)) {}

    [[nodiscard]] const std::filesystem::path& root() const { return root_; }
    [[nodiscard]] std::filesystem::path marker() const { return root_ / "_sextant/schema_version"; }
    [[nodiscard]] std::filesystem::path lock() const { return root_ / "_sextant/lock"; }
    [[nodiscard]] std::filesystem::path path_of(const LakeCommit& commit) const {
        return root_ / ("_sextant/commit-" + commit.id);
    }
    [[nodiscard]] std::filesystem::path path_of(Table table, const std::string& part) const {
        return root_ / name_of(table) / (part + ".parquet");
    }
    [[nodiscard]] std::filesystem::path staged_path_of(Table table, const std::string& part,
                                                       const LakeCommit& commit) const;
    /// Up to schema 2, the ledger's file of a part that was being written.
    [[nodiscard]] std::filesystem::path pending_path_of(const std::string& part) const {
        return root_ / name_of(Table::ledger) / (part + ".pending");
    }

    /// These throw Error.
    [[nodiscard]] std::int64_t version() const;
    [[nodiscard]] std::vector<PartFile> files_of(Table table) const;
    [[nodiscard]] std::vector<LakeCommit> unfinished_commits() const;

private:
    std::filesystem::path root_;
};

/// Unlike is_present(), it throws Error if it cannot tell.
bool is_there(const std::filesystem::path& path);

/// What to say of a part that has rows but no ledger.
std::string lost_ledger_message(const LakeFolder& folder, const std::string& part);

/// A reader keeps changes away until it is closed. A writer sees them.
std::shared_ptr<ExportReader> read_lake(const std::string& path,
                                        LakeLock::Role role = LakeLock::Role::reader);

}  // namespace sextant::exports
