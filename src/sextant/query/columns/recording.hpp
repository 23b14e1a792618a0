#pragma once

#include "sextant/analysis/report/recording_tables.hpp"
#include "sextant/table/json.hpp"

namespace sextant::query {

/// The members of a job's object that are a recording's tables, and "recording".
void add_recording_json(table::JsonBuilder& json, const analysis::JobReport& report,
                        const analysis::ChosenStacks& stacks);

/// Numbered as --phase takes them.
analysis::TableRows phase_rows(const analysis::JobReport& report);

/// Adds an array with one object for each row.
void add_rows_json(table::JsonBuilder& json, const analysis::TableRows& table);

}  // namespace sextant::query
