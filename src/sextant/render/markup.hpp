#pragma once

#include <string>
#include <string_view>

#include "sextant/base/io/terminal.hpp"

namespace sextant::render {

/// Any bytes as text that is safe in HTML and XML, inside elements and quoted attributes.
std::string escape_markup(std::string_view text);

/// The class that web/page.css styles a tone by.
const char* tone_class(Tone tone);

}  // namespace sextant::render
