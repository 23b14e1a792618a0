#pragma once

#include <string>
#include <string_view>

namespace sextant::report {

/// Any bytes as text that is safe in HTML and XML, inside elements and quoted attributes.
std::string escape_markup(std::string_view text);

}  // namespace sextant::report
