#pragma once

#include "sextant/datafile/model.hpp"
#include "sextant/table/json.hpp"

namespace sextant::datafile {

/// Adds one object with all that is known of a file.
void add_json(table::JsonBuilder& json, const FileStats& stats);

}  // namespace sextant::datafile
