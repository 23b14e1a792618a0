#include "sextant/store/export/lake_change.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <random>

#include "sextant/base/error.hpp"

namespace sextant::store {
namespace {

// After a node's crash, a commit must not name files that never reached the disk.
void commit_durably(Output& output) {
    output.flush();
    if (::fdatasync(output.descriptor()) != 0) throw_system_error(output.name(), "sync");
    output.commit();
}

/// A file that is written again keeps its group and permissions. What one group may do must not pass to
/// another.
void keep_access_of(const std::filesystem::path& stored, int descriptor) {
    struct stat before{};
    if (::stat(stored.c_str(), &before) != 0) return;
    const bool same_group = ::fchown(descriptor, static_cast<uid_t>(-1), before.st_gid) == 0;
    ::fchmod(descriptor, before.st_mode & (same_group ? 0777 : 0707));
}

}  // namespace

LakeChange::LakeChange(const archive::LakeFolder& folder)
    : folder_(folder), commit_{fmt::format("{:08x}", std::random_device()())} {}

LakeChange::~LakeChange() {
    if (took_effect_) return;
    for (const std::string& part : commit_.written) {
        for (const Table table : archive::all_tables)
            ::unlink(folder_.staged_path_of(table, part, commit_).c_str());
    }
}

table::ParquetOutput& LakeChange::file(Table table, const std::string& part) {
    std::unique_ptr<OpenFile>& open = open_[{part, table}];
    if (open) return open->parquet;
    if (std::ranges::count(commit_.written, part) == 0) commit_.written.push_back(part);
    const std::filesystem::path staged = folder_.staged_path_of(table, part, commit_);
    make_folders(staged.parent_path());
    open = std::make_unique<OpenFile>(staged, table);
    keep_access_of(folder_.path_of(table, part), open->output.descriptor());
    return open->parquet;
}

void LakeChange::copy(Table table, const std::string& part, const archive::Keys& without) {
    const table::ParquetInput stored(folder_.path_of(table, part));
    table::ParquetOutput& copy = file(table, part);
    const auto mark = [&](const table::PackedRows& rows, std::vector<bool>& marks) {
        const table::PackedColumn& keys = rows.columns.front();
        keys.for_each_known(
            [&](std::size_t row, std::size_t at) { marks[row] = !without.contains(keys.text(at)); });
    };
    stored.read_where({archive::key_column()}, mark, schema_of(table),
                      [&](table::PackedRows& rows) { copy.write(rows); });
}

void LakeChange::close_files() {
    for (const auto& [name, open] : open_) {
        open->parquet.finish();
        open->output.flush();
    }
    for (const auto& [name, open] : open_) commit_durably(open->output);
    open_.clear();
}

void LakeChange::commit() {
    close_files();
    if (commit_.written.empty() && commit_.removed.empty()) return;
    Output list(folder_.path_of(commit_));
    list.write(commit_.text());
    commit_durably(list);
    took_effect_ = true;
    finish_commit(folder_, commit_);
}

void finish_commit(const archive::LakeFolder& folder, const archive::LakeCommit& commit) {
    for (const std::string& part : commit.written) {
        for (const Table table : archive::all_tables) {
            const std::string path = folder.path_of(table, part);
            if (std::rename(folder.staged_path_of(table, part, commit).c_str(), path.c_str()) != 0 &&
                errno != ENOENT)
                throw_system_error(path, "replace");
        }
    }
    for (const std::string& part : commit.removed) {
        remove_file(folder.path_of(Table::ledger, part));
        for (const Table table : archive::all_tables) remove_file(folder.path_of(table, part));
    }
    remove_file(folder.path_of(commit));
}

void make_folders(const std::filesystem::path& folder) {
    std::error_code failure;
    std::filesystem::create_directories(folder, failure);
    if (failure)
        throw Error(fmt::format("{}: cannot create the folder: {}", folder.string(), failure.message()));
}

void remove_file(const std::filesystem::path& path) {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw_system_error(path.string(), "remove");
}

}  // namespace sextant::store
