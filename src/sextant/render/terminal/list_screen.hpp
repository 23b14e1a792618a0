#pragma once

#include <string>

#include "sextant/query/list.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::render {

/// The steps, and then each field once.
std::string list_screen(const query::ListResult& result, const table::WriterOptions& options);

}  // namespace sextant::render
