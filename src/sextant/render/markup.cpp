#include "sextant/render/markup.hpp"

#include "sextant/base/text/unicode.hpp"

namespace sextant::render {

std::string escape_markup(std::string_view text) {
    std::string escaped;
    for (const char character : printable(text)) {
        switch (character) {
            case '&':
                escaped += "&amp;";
                break;
            case '<':
                escaped += "&lt;";
                break;
            case '>':
                escaped += "&gt;";
                break;
            case '"':
                escaped += "&quot;";
                break;
            case '\'':
                escaped += "&#39;";
                break;
            default:
                escaped += character;
        }
    }
    return escaped;
}

const char* tone_class(Tone tone) {
    switch (tone) {
        case Tone::good:
            return "good";
        case Tone::caution:
            return "caution";
        case Tone::bad:
            return "bad";
        case Tone::faint:
            return "faint";
        default:
            return "plain";
    }
}

}  // namespace sextant::render
