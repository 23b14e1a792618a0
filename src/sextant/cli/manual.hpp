#pragma once

#include <string>

// Made from the commands' own declarations, so that they cannot fall behind.
namespace sextant::cli {

/// sextant(1), in roff.
std::string manual_page();
std::string bash_completion();
std::string zsh_completion();

}  // namespace sextant::cli
