#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace sextant {

enum class Tone { plain, good, caution, bad, strong, faint };

/// What the thing behind an output can show. The default is a file or pipe.
struct Terminal {
    bool interactive = false;
    bool redraws = false;  ///< Interactive, and TERM is not dumb.
    bool colour = false;   ///< False under NO_COLOR and TERM=dumb.
    bool unicode = false;  ///< The locale is UTF-8 and TERM is not dumb.
    std::size_t width = 80;

    static Terminal behind(int descriptor);

    /// Wraps printable text in colour codes, if they can be shown.
    [[nodiscard]] std::string paint(std::string_view text, Tone tone) const;
};

}  // namespace sextant
