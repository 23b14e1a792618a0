#pragma once

#include <string_view>

namespace sextant::lsf {

/// Without an array's "[1-9]". A job that was given no name goes by its command, which may hold secrets: that
/// gives none.
inline std::string_view own_name(std::string_view name) {
    name = name.substr(0, name.find('['));
    return name.find_first_of(" \t\n;=") == std::string_view::npos ? name : "";
}

}  // namespace sextant::lsf
