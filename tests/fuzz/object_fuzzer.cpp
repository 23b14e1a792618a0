#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>

#include "recorder/probes/stacks/profiler/function_names.hpp"
#include "recorder/probes/stacks/profiler/symbols.hpp"
#include "recorder/probes/stacks/profiler/unwind.hpp"

// Any symbol; or any program or library, with its own bytes for a stack.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace sextant::recorder;
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    if (!bytes.starts_with("\177ELF")) {
        if (function_name(bytes.substr(0, 200)).size() > 200) std::abort();
        return 0;
    }
    sextant::Descriptor file(::memfd_create("input", 0));
    struct stat status{};
    if (::write(file.get(), data, size) < 0 || ::fstat(file.get(), &status) != 0) std::abort();
    Object object("[input]", "input", std::move(file), status);
    std::vector<Count> words(size / sizeof(Count));
    bytes.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(Count));
    std::vector<Count> addresses;
    for (Count offset = 0; offset < size; offset += 29) addresses.push_back(object.address_of(offset));
    std::ranges::sort(addresses);
    for (const Count address : addresses) {
        object.function_start(address);
        caller_of({address, 4096, 4128, address}, unwind_rule(&object, address), {4096, words});
    }
    symbols_at(object, addresses);
    symbols_named(object, {"Py", "f"}, size % 2 == 0);
    return 0;
}
