#pragma once

#include <string>
#include <vector>

#include "sextant/base/io/terminal.hpp"

namespace sextant::table {

enum class Type {
    text,
    integer,
    real,
    boolean,
    instant,  ///< Unix seconds; ISO 8601 with an offset in CSV and JSON.
};

/// Decides how text output shows a number. Other formats carry it as it is.
enum class Unit { none, count, bytes, bytes_per_second, seconds, hours, fraction, joules, watts };

/// The one declaration of a column, which drives every output format.
struct Column {
    std::string name;  ///< snake_case, ending in its base unit: elapsed_s, mem_peak_bytes.
    Type type = Type::text;
    Unit unit = Unit::none;
    std::string meaning;
    std::string heading;             ///< For text output; the name if empty.
    Tone (*tone)(double) = nullptr;  ///< Colours a number on a terminal.
    bool marks_next = false;  ///< For text output: it is no column, but a sign before the next one's value.
};

using Schema = std::vector<Column>;

}  // namespace sextant::table
