#include "sextant/store/export/schema.hpp"

#include <string>
#include <utility>

#include "sextant/import/export/members.hpp"
#include "sextant/import/export/profile_layout.hpp"
#include "sextant/store/export/report_rows.hpp"
#include "sextant/store/export/sample_rows.hpp"

namespace sextant::store {
namespace {

table::Schema naming_the_job(std::string id_column, std::string meaning, const table::Schema& rest) {
    table::Schema schema{exports::key_column(),
                         {.name = std::move(id_column), .meaning = std::move(meaning)}};
    schema.insert(schema.end(), rest.begin(), rest.end());
    return schema;
}

}  // namespace

const table::Schema& schema_of(Table table) {
    static constexpr const char* id = "The job's id, such as 1025, 1016_3 or 1019+1";
    static const auto schemas = [] {
        std::vector<table::Schema> all{
            naming_the_job("id", id, job_schema()),
            naming_the_job("job_id", id, step_schema()),
            naming_the_job("raw_id", "The job's number in profile file names", sample_schema()),
            naming_the_job("job_id", id, table::schema_of(analysis::finding_fields())),
            exports::profile_schema(),
            exports::run_schema(),
            exports::run_step_schema(),
            exports::ledger_schema(),
        };
        for (const analysis::RecordingTable& recorded : analysis::recording_tables)
            all.push_back(naming_the_job("job_id", id, recorded.make({}, {}).schema));
        return all;
    }();
    return schemas.at(table.index);
}

Rows::Rows() {
    for (const Table table : exports::job_tables) tables_.emplace_back(schema_of(table));
    for (const Table table : tables_of_recordings) tables_.emplace_back(schema_of(table));
}

}  // namespace sextant::store
