#pragma once

#include <optional>
#include <string_view>

#include "sextant/import/script/programs.hpp"

namespace sextant::batch {

/// From "16", "4G", "128.GB", "71.5h" or "2-00:00:00". Nothing for text that is no amount, such as a path.
std::optional<Amount> parse_amount(std::string_view text, const OptionSense& sense);

}  // namespace sextant::batch
