#pragma once

#include <map>

#include "recorder/probes/stacks/profiler/lines.hpp"

namespace sextant::recorder {

/// Looks addresses up in DWARF, reading each compilation unit once for all that lie in it.
class DebugInfo {
public:
    /// By their place among the addresses.
    using Found = std::map<std::size_t, std::vector<SourcePlace>>;

    /// Stops looking for their units when `may_go_on` says so.
    DebugInfo(Elf* elf, std::span<const Count> addresses, const std::function<bool()>& may_go_on);

    /// The first address that is left, and the others of its unit. Empty when none is left.
    Found next_unit();

private:
    struct Wanted {
        Count address = 0;
        std::size_t index = 0;
    };
    struct Unit {
        Dwarf_Die die{};
        std::vector<Wanted> wanted;  ///< In order of address.
    };
    class Search;

    static std::vector<Wanted> within(Dwarf_Die& die, std::span<const Wanted> wanted);

    std::unique_ptr<Dwarf, EndElf> dwarf_;
    std::map<std::size_t, Unit> units_;  ///< By the first of their addresses.
    Found nowhere_;
};

}  // namespace sextant::recorder
