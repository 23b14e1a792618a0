#include "sextant/import/export/reader.hpp"

#include "sextant/base/io/paths.hpp"
#include "sextant/import/export/database.hpp"
#include "sextant/import/export/lake.hpp"

namespace sextant::exports {

Entries ExportReader::entries_of(const std::string& part) {
    Entries entries;
    read(part, Table::ledger, ledger_schema(), nullptr, [&](const table::PackedRows& rows) {
        for (Entry& entry : entries_in(rows)) entries.emplace_back(std::move(entry)).part = part;
    });
    return entries;
}

bool is_export_folder(const std::string& path) {
    return is_file(LakeFolder(path).marker());
}

std::shared_ptr<ExportReader> open_export(const std::string& path) {
    return is_folder(path) ? read_lake(path) : read_database(path);
}

}  // namespace sextant::exports
