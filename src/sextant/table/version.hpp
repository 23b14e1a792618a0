#pragma once

#include <string>

namespace sextant::table {

/// Of the SQLite that is loaded.
std::string sqlite_version();

}  // namespace sextant::table
