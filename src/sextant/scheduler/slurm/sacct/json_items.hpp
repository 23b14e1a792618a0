#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "sextant/base/io/input_stream.hpp"

namespace sextant::accounting {

inline constexpr std::size_t largest_json_item = std::size_t{1} << 28U;

/// `key` names the array that holds the item. `text` may be changed, as to pad it.
using JsonItemVisitor = std::function<void(std::string_view key, std::string& text, std::uint64_t line)>;

/// Streams the objects in the arrays of one or more top-level objects, so that a dump of any size needs
/// the memory of one job. Returns the line on which the input broke off, or 0 if it is whole.
std::uint64_t visit_json_items(InputStream& input, const JsonItemVisitor& visit);

}  // namespace sextant::accounting
