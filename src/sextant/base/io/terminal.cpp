#include "sextant/base/io/terminal.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "sextant/base/text/strings.hpp"

namespace sextant {
namespace {

std::string_view environment_setting(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

bool locale_is_utf8() {
    for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
        const std::string value = to_lower(environment_setting(name));
        if (!value.empty()) return value.find("utf-8") != std::string::npos || value.ends_with("utf8");
    }
    return false;
}

}  // namespace

Terminal Terminal::behind(int descriptor) {
    const bool dumb = environment_setting("TERM") == "dumb";
    Terminal terminal;
    terminal.interactive = ::isatty(descriptor) == 1;
    terminal.redraws = terminal.interactive && !dumb;
    terminal.colour = terminal.redraws && environment_setting("NO_COLOR").empty();
    terminal.unicode = !dumb && locale_is_utf8();
    winsize size{};
    if (terminal.interactive && ::ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        terminal.width = size.ws_col;
    }
    return terminal;
}

std::string Terminal::paint(std::string_view text, Tone tone) const {
    if (!colour || tone == Tone::plain) return std::string(text);
    constexpr std::array codes = {0, 32, 33, 31, 1, 2};  // In the order of Tone.
    return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<std::size_t>(tone)], text);
}

}  // namespace sextant
