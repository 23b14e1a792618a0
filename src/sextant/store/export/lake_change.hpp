#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>

#include "sextant/base/io/output.hpp"
#include "sextant/import/export/lake.hpp"
#include "sextant/store/export/schema.hpp"

namespace sextant::store {

/// New files for some parts of a folder, which take effect all together or not at all. See
/// import/export/lake.hpp.
class LakeChange {
public:
    explicit LakeChange(const archive::LakeFolder& folder);
    LakeChange(const LakeChange&) = delete;
    LakeChange& operator=(const LakeChange&) = delete;
    ~LakeChange();

    /// Eight hexadecimal digits that no other change has.
    [[nodiscard]] const std::string& id() const { return commit_.id; }

    /// Begins that file, unless it is begun.
    table::ParquetOutput& file(Table table, const std::string& part);
    /// Writes a stored file again with today's columns, and without the rows of these jobs.
    void copy(Table table, const std::string& part, const archive::Keys& without = {});
    void remove(const std::string& part) { commit_.removed.push_back(part); }
    /// Ends the open files, which frees their memory.
    void close_files();
    void commit();

private:
    struct OpenFile {
        OpenFile(const std::string& path, Table table)
            : output(path),
              parquet(output, schema_of(table),
                      table >= Table::runs ? table::plugin::Integers::differences
                                           : table::plugin::Integers::plain) {}

        Output output;
        table::ParquetOutput parquet;
    };

    const archive::LakeFolder& folder_;
    archive::LakeCommit commit_;
    std::map<std::pair<std::string, Table>, std::unique_ptr<OpenFile>> open_;
    bool took_effect_ = false;
};

/// Gives the files of a commit their names. Several processes may do so at once, or one after another.
void finish_commit(const archive::LakeFolder& folder, const archive::LakeCommit& commit);

void make_folders(const std::filesystem::path& folder);
/// It need not be there.
void remove_file(const std::filesystem::path& path);

}  // namespace sextant::store
