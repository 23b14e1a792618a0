#include <cstdint>
#include <cstdlib>

#include "sextant/base/error.hpp"
#include "sextant/model/hostlist.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    constexpr std::size_t max_expanded = 200;
    try {
        const sextant::HostList hosts({reinterpret_cast<const char*>(data), size});
        if (hosts.size() > 0 && !hosts.at(hosts.size() - 1)) std::abort();
        if (hosts.size() > max_expanded) return 0;
        const auto names = hosts.expand();
        for (const std::string& name : names) static_cast<void>(hosts.contains(name));
        static_cast<void>(sextant::compress_hosts(names));
    } catch (const sextant::Error&) {
        return 0;
    }
    return 0;
}
