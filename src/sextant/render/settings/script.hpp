#pragma once

#include <span>
#include <string>
#include <string_view>

#include "sextant/model/batch_script.hpp"

namespace sextant::render {

/// Only the values change. An option that the script lacks gets a line after its last directive.
std::string corrected_script(const batch::Script& script, std::span<const batch::OptionChange> changes);
/// The same as a unified diff, for `patch`. Empty without changes.
std::string script_diff(const batch::Script& script, std::span<const batch::OptionChange> changes,
                        std::string_view path);

}  // namespace sextant::render
