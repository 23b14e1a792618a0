#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "sextant/base/io/access.hpp"
#include "sextant/base/io/output.hpp"
#include "sextant/import/export/lake.hpp"
#include "sextant/store/export/schema.hpp"

namespace sextant::store {

/// A folder that is being written.
struct LakeTarget : exports::LakeFolder {
    using LakeFolder::LakeFolder;

    std::array<Access, all_tables.size()> access;  ///< For each table's new files.
    std::atomic<bool> waits_for_readers = true;    ///< Until that was in vain.
};

/// New files for some parts of a folder, which take effect all together or not at all. See
/// import/export/lake.hpp.
class LakeChange {
public:
    explicit LakeChange(LakeTarget& folder);
    LakeChange(const LakeChange&) = delete;
    LakeChange& operator=(const LakeChange&) = delete;
    ~LakeChange();

    /// Eight hexadecimal digits that no other change has.
    [[nodiscard]] const std::string& id() const { return commit_.id; }

    /// Begins that file, unless it is begun.
    table::ParquetOutput& file(Table table, const std::string& part);
    /// Adds the rows of a stored file, with today's columns, except those of these jobs.
    void copy(Table table, const std::string& part, const exports::Keys& without = {});
    void remove(const std::string& part) { commit_.removed.push_back(part); }
    /// Ends the open files of a part, which frees their memory.
    void close_files(const std::string& part);
    void commit();

private:
    struct OpenFile {
        OpenFile(const std::string& path, Table table, const Access& access)
            : output(path, access),
              parquet(output, schema_of(table),
                      table >= Table::runs ? table::plugin::Integers::differences
                                           : table::plugin::Integers::plain) {}

        Output output;
        table::ParquetOutput parquet;
    };

    LakeTarget& folder_;
    exports::LakeCommit commit_;
    std::map<std::pair<std::string, Table>, std::unique_ptr<OpenFile>> open_;
    bool took_effect_ = false;
};

/// Gives the files of a commit their names. Several processes may do so at once, or one after another.
void finish_commit(const exports::LakeFolder& folder, const exports::LakeCommit& commit);

/// It need not be there.
void remove_file(const std::filesystem::path& path);

}  // namespace sextant::store
