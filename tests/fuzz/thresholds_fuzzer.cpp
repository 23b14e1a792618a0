#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "sextant/analysis/thresholds.hpp"
#include "sextant/base/error.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant::analysis;
    std::string shown;
    try {
        shown = format_thresholds(parse_thresholds({reinterpret_cast<const char*>(data), size}, "input"));
    } catch (const sextant::Error&) {
        return 0;
    }
    // Whatever was accepted must survive being shown and read back.
    if (format_thresholds(parse_thresholds(shown, "shown")) != shown) std::abort();
    return 0;
}
