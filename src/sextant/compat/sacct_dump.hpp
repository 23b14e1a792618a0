#pragma once

#include "sextant/compat/sacct_columns.hpp"

namespace sextant::compat {

/// The JOB_START line of --dump.
std::string dump_start(const SacctRow& row);
/// The JOB_STEP line of a step's row, or the JOB_TERMINATED line of a job's.
std::string dump_usage(const SacctRow& row);
/// One line of the log as "name: value" rows.
std::string dump_fields(std::string_view line, std::uint64_t number, const accounting::LogRecord& record);
std::string_view record_type_name(accounting::LogRecord::Type type);

}  // namespace sextant::compat
