#pragma once

#include "sextant/base/diagnostics.hpp"
#include "sextant/base/time/instant.hpp"

namespace sextant {

/// What any reader needs from its caller besides the input.
struct Context {
    Diagnostics& diagnostics;
    unsigned threads = 1;
    Zone zone = Zone::local();  ///< For times that an input gives without a zone.
};

}  // namespace sextant
