#include "sextant/store/export/lake_change.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <optional>
#include <random>

#include "sextant/base/error.hpp"
#include "sextant/base/io/paths.hpp"

namespace sextant::store {
namespace {

// After a node's crash, a commit must not name files that never reached the disk.
void sync_output(Output& output) {
    output.flush();
    if (::fdatasync(output.descriptor()) != 0) throw_system_error(output.name(), "sync");
}

}  // namespace

LakeChange::LakeChange(LakeTarget& folder)
    : folder_(folder), commit_{fmt::format("{:08x}", std::random_device()())} {}

LakeChange::~LakeChange() {
    if (took_effect_) return;
    for (const std::string& part : commit_.written) {
        for (const Table table : all_tables) ::unlink(folder_.staged_path_of(table, part, commit_).c_str());
    }
}

table::ParquetOutput& LakeChange::file(Table table, const std::string& part) {
    std::unique_ptr<OpenFile>& open = open_[{part, table}];
    if (open) return open->parquet;
    if (std::ranges::count(commit_.written, part) == 0) commit_.written.push_back(part);
    const std::filesystem::path staged = folder_.staged_path_of(table, part, commit_);
    const std::filesystem::path month = staged.parent_path();
    // Not like the root, which may have been there before, and open to all.
    Access::like(folder_.marker().parent_path()).make_folder(month.parent_path());
    Access::like(month.parent_path()).make_folder(month);
    const std::string stored = folder_.path_of(table, part);
    open = std::make_unique<OpenFile>(
        staged, table, is_present(stored) ? Access::like(stored) : folder_.access.at(table.index));
    return open->parquet;
}

void LakeChange::copy(Table table, const std::string& part, const exports::Keys& without) {
    const std::filesystem::path staged = folder_.staged_path_of(table, part, commit_);
    const table::ParquetInput stored(is_present(staged) ? staged : folder_.path_of(table, part));
    table::ParquetOutput& copy = file(table, part);
    const auto mark = [&](const table::PackedRows& rows, std::vector<bool>& marks) {
        const table::PackedColumn& keys = rows.columns.front();
        keys.for_each_known(
            [&](std::size_t row, std::size_t at) { marks[row] = !without.contains(keys.text(at)); });
    };
    stored.read_where({exports::key_column()}, mark, schema_of(table),
                      [&](table::PackedRows& rows) { copy.write(rows); });
}

void LakeChange::close_files(const std::string& part) {
    const auto first = open_.lower_bound({part, std::ranges::min(all_tables)});
    const auto last = open_.upper_bound({part, std::ranges::max(all_tables)});
    for (auto at = first; at != last; ++at) {
        at->second->parquet.finish();
        at->second->output.flush();
    }
    for (auto at = first; at != last; ++at) {
        sync_output(at->second->output);
        at->second->output.commit();
    }
    open_.erase(first, last);
}

void LakeChange::commit() {
    for (const std::string& part : commit_.written) close_files(part);
    if (commit_.written.empty() && commit_.removed.empty()) return;
    // Jobs move only to a new part, which therefore comes last.
    std::ranges::stable_partition(commit_.written, [&](const std::string& part) {
        return is_present(folder_.path_of(Table::ledger, part));
    });
    Output list(folder_.path_of(commit_), Access::like(folder_.marker()));
    list.write(commit_.text());
    sync_output(list);
    std::optional<exports::LakeLock> lock;
    if (folder_.waits_for_readers && !lock.emplace(folder_.lock(), exports::LakeLock::Role::writer).is_held())
        folder_.waits_for_readers = false;
    list.commit();
    took_effect_ = true;
    finish_commit(folder_, commit_);
}

void finish_commit(const exports::LakeFolder& folder, const exports::LakeCommit& commit) {
    for (const Table table : all_tables) {
        for (const std::string& part : commit.removed) remove_file(folder.path_of(table, part));
        for (const std::string& part : commit.written) {
            const std::string path = folder.path_of(table, part);
            if (std::rename(folder.staged_path_of(table, part, commit).c_str(), path.c_str()) != 0 &&
                errno != ENOENT)
                throw_system_error(path, "replace");
        }
    }
    remove_file(folder.path_of(commit));
}

void remove_file(const std::filesystem::path& path) {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) throw_system_error(path.string(), "remove");
}

}  // namespace sextant::store
