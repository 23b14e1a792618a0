#include "sextant/model/request.hpp"

#include <fmt/format.h>

#include <cmath>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::accounting {

std::string spell_memory(double bytes) {
    if (std::fmod(bytes, gib) == 0) return fmt::format("{:.0f}G", bytes / gib);
    return fmt::format("{:.0f}M", std::ceil(bytes / mib));
}

std::string in_plain_words(const Request& request, bool has_several_nodes) {
    using Of = Request::Of;
    if (request.of == Of::time) return format_duration(request.amount);
    if (request.of == Of::memory)
        return spell_memory(request.amount) + (has_several_nodes ? " of memory on each node" : " of memory");
    const char* unit = request.of == Of::nodes ? "node" : request.of == Of::tasks ? "task" : "CPU";
    return count_of(std::llround(request.amount), unit);
}

}  // namespace sextant::accounting
