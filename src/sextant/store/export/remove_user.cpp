#include "sextant/store/export/remove_user.hpp"

#include <set>
#include <utility>
#include <vector>

#include "sextant/base/io/paths.hpp"
#include "sextant/store/export/store.hpp"
#include "sextant/table/sqlite.hpp"

namespace sextant::store {
namespace {

exports::Entries entries_of_user(exports::ExportReader& reader, const std::string& user,
                                 const Context& context) {
    exports::Entries found;
    for (const exports::Part& part : reader.parts(context.threads)) {
        // The ledger lacks the user of a job that was only recorded.
        std::set<std::string> keys;
        reader.read(part.name, Table::jobs, {exports::key_column(), {.name = "user"}}, nullptr,
                    [&](const table::PackedRows& rows) {
                        rows.columns[1].for_each_known([&](std::size_t row, std::size_t value) {
                            if (rows.columns[1].text(value) == user) keys.emplace(rows.columns[0].text(row));
                        });
                    });
        for (Entry& entry : reader.entries_of(part.name)) {
            if (entry.user == user || keys.contains(entry.key)) found.push_back(std::move(entry));
        }
    }
    return found;
}

}  // namespace

std::size_t count_jobs_of_user(const std::string& path, const std::string& user, const Context& context) {
    return entries_of_user(*exports::open_export(path), user, context).size();
}

std::size_t remove_jobs_of_user(const std::string& path, const std::string& user, const Context& context) {
    const AskAccess as_it_is = [&] { return Access::like(path); };
    std::unique_ptr<Store> store = is_folder(path) ? open_parquet_store(path, {}, as_it_is, context)
                                                   : open_sqlite_store(path, as_it_is, context);
    const exports::Entries entries = entries_of_user(*store->reader(), user, context);
    std::vector<const Entry*> leaving;
    leaving.reserve(entries.size());
    for (const Entry& entry : entries) leaving.push_back(&entry);
    if (!leaving.empty()) {
        const std::unique_ptr<Group> removal = store->open_group({}, {});
        removal->begin_jobs({}, leaving);
        removal->commit();
    }
    store.reset();
    // Also with none to remove, in case the last attempt ended here.
    if (!is_folder(path)) table::Database(path).execute("VACUUM");
    return entries.size();
}

}  // namespace sextant::store
