#pragma once

#include <string_view>

#include "sextant/model/recording.hpp"

namespace sextant::exports {

/// Schema 3 held a recording as one text, in which each value is "LENGTH:TEXT". Throws Error.
profile::Recording packed_recording(std::string_view text);

}  // namespace sextant::exports
