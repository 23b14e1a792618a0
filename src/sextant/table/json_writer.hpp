#pragma once

#include "sextant/table/writer.hpp"

namespace sextant::table {

/// One object a line: inside an array for Format::json, bare for Format::jsonl.
std::unique_ptr<Writer> make_json_writer(Output& output, const Schema& schema, const WriterOptions& options);

}  // namespace sextant::table
