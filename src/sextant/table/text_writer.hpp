#pragma once

#include "sextant/table/writer.hpp"

namespace sextant::table {

/// A cell as people read it ("1.51 GiB", "4m02s", "-" if unknown), safe for a terminal.
std::string display(const Cell& cell, const Column& column, const Zone& zone);
/// The same after the mark of its bound, if any, and rounded outwards: ">612 MiB".
std::string display(const Cell& cell, const Column& column, const Zone& zone, std::string_view mark);

/// A whole small table as aligned lines under their headings, for use inside a report.
std::string render_text(const Schema& schema, const Batch& batch, const WriterOptions& options);

/// It ends with a key to the bounds that it marked.
std::unique_ptr<Writer> make_text_writer(Output& output, const Schema& schema, const WriterOptions& options);

}  // namespace sextant::table
