#pragma once

#include <string>
#include <string_view>

#include "sextant/model/batch_script.hpp"
#include "sextant/model/scheduler.hpp"
#include "sextant/model/script_settings.hpp"

namespace sextant::input {

/// Its bytes are not decoded, so that they can be given back as they are.
std::string read_script(const std::string& path);

/// As the scheduler that ran these jobs would read it, or else the one whose directives it has. Throws Error,
/// naming the line, for what that would refuse.
batch::Script parse_script(std::string_view text, std::string_view path,
                           std::span<const accounting::Job> history,
                           const accounting::SiteSettings& settings);

/// What its commands would be given in a job of this size.
batch::ScriptSettings settings_of_script(std::string_view text, const batch::Allocation& allocation);

}  // namespace sextant::input
