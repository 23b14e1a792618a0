#include "sextant/import/export/tables.hpp"

#include <fmt/format.h>

#include "sextant/base/error.hpp"

namespace sextant::exports {

void check_schema_version(const std::string& path, std::int64_t stored) {
    if (stored > schema_version) {
        throw Error(
            fmt::format("{}: has export schema {}, and Sextant {} knows only up to {}\n"
                        "  Use a newer Sextant.",
                        path, stored, SEXTANT_VERSION, schema_version));
    }
    if (stored < 1) throw Error(path + ": the export's schema version is damaged");
}

table::Column key_column() {
    return {.name = "job_key", .meaning = "Identifies the job in every table"};
}

const std::vector<profile::FieldId>& exported_fields() {
    static const auto ids =
        profile::FieldId::where([](const profile::FieldEntry& entry) { return entry.exported; });
    return ids;
}

table::Column sample_column(profile::FieldId id) {
    // Amounts of bytes are real, since Slurm stores them as fractions of a MiB.
    const bool whole = id->unit == table::Unit::count ||
                       (id->unit == table::Unit::bytes && id->kind == profile::FieldKind::level);
    return {.name = std::string(id->name),
            .type = whole ? table::Type::integer : table::Type::real,
            .meaning = std::string(id->meaning) + (adds_over_time(id->kind) ? " in the interval" : "")};
}

}  // namespace sextant::exports
