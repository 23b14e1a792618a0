#pragma once

// Symbol tables are read in one pass for many addresses, which needs no memory for an index.

#include <map>
#include <span>

#include "recorder/probes/stacks/profiler/object.hpp"

namespace sextant::recorder {

/// The file with an object's debug information, if that was split off and is on this machine.
Descriptor separate_debug_file(Object& object);
bool has_section(Elf* elf, std::string_view name);

/// The symbol of the function around each of these sorted addresses; empty where there is none.
std::vector<std::string> symbols_at(Object& object, std::span<const Count> addresses);

/// The global variable that begins there; empty if there is none.
std::string variable_at(Object& object, Count address);

struct Extent {
    Count begin = 0, end = 0;
};

/// The symbols whose names begin in one of these ways. `are_exported` limits it to the dynamic ones.
std::map<std::string, Extent, std::less<>> symbols_named(Object& object,
                                                         std::initializer_list<std::string_view> prefixes,
                                                         bool are_exported);

}  // namespace sextant::recorder
