#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "sextant/base/text/unicode.hpp"
#include "sextant/import/job_output/reader.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant;
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    const accounting::JobOutput output = accounting::read_job_output(bytes, 1007);
    if (output.lines.size() > 5) std::abort();
    for (const std::string& line : output.lines) {
        if (printable(line) != line || display_width(line) > 160) std::abort();
    }
    accounting::Run run;
    run.raw_id = 1007;
    static_cast<void>(accounting::expand_output_pattern(bytes, run));
    return 0;
}
