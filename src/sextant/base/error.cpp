#include "sextant/base/error.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <system_error>

namespace sextant {

void throw_system_error(std::string_view path, std::string_view action) {
    const int cause = errno;
    throw Error(fmt::format("{}: cannot {}: {}", path, action, std::generic_category().message(cause)));
}

}  // namespace sextant
