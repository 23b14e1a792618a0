#pragma once

#include <string>

namespace sextant::cli {

/// The release, and the libraries in use.
std::string version_text();

}  // namespace sextant::cli
