#pragma once

#include "sextant/table/writer.hpp"

namespace sextant::table {

/// RFC 4180 with LF line ends. Unknown values are empty.
std::unique_ptr<Writer> make_csv_writer(Output& output, const Schema& schema, const WriterOptions& options);

}  // namespace sextant::table
