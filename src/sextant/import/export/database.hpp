#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "sextant/import/export/reader.hpp"
#include "sextant/table/sqlite.hpp"

// An export as an SQLite file. Each table has an index on job_key, and a job's rows have consecutive row ids.
namespace sextant::exports {

inline constexpr std::int64_t sextant_application_id = 0x53585441;  // "SXTA"

/// Sees the export as it is now until it is closed.
std::shared_ptr<ExportReader> read_database(const std::string& path);
/// For a writer, who sees their own changes.
std::shared_ptr<ExportReader> read_database(const std::string& path,
                                            std::shared_ptr<table::Database> database);

}  // namespace sextant::exports
