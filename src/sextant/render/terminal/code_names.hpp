#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "sextant/model/stacks.hpp"

namespace sextant::render {

/// Makes a printable name fit. It loses template arguments, the innermost first, and then outer scopes.
std::string fit_function_name(std::string name, std::size_t width);

/// As its users call it: "libopenblas", "pandas", "json", "MPI". Empty if it has none.
std::string library_name(const profile::Frame& frame);

/// "orbits.py"
std::string_view source_name(const profile::Frame& frame);

}  // namespace sextant::render
