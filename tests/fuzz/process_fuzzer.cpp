#include <cstdlib>
#include <string>

#include "recorder/probes/stacks/profiler/blockage.hpp"
#include "recorder/program_name.hpp"

// What /proc says of a process: a name and a command line, or a system call.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant::recorder;
    const std::string text(data, data + size);
    parse_system_call(text);
    // A script is part of one argument, and never reaches into the next.
    const std::string script = script_of(text.substr(0, text.find('\0')), text);
    const std::string_view named = std::string_view(script).substr(script.starts_with("-m ") ? 3 : 0);
    if (named.find('\0') != std::string_view::npos || text.find(named) == std::string::npos) std::abort();
    return 0;
}
