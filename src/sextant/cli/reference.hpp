#pragma once

#include <string>

namespace sextant::cli {

/// Every command's flags and every table's columns as JSON, which `sextant manual json` prints for
/// scripts/reference.py. Its layout is private to that script.
std::string reference_json();

}  // namespace sextant::cli
