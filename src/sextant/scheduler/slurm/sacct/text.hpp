#pragma once

#include "sextant/import/records/format.hpp"

namespace sextant::accounting {

/// What sacct prints: a fixed-width table, or cells between delimiters.
extern const Format sacct_text_format;

}  // namespace sextant::accounting
