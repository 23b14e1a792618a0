#pragma once

#include <cstdint>
#include <string>

// Quantities as people read them. Machine formats carry the plain number in base units.
namespace sextant {

inline constexpr double kib = 1024.0;
inline constexpr double mib = 1024.0 * kib;
inline constexpr double gib = 1024.0 * mib;

/// "42,364,758"
std::string format_count(std::uint64_t count);
/// About three significant digits, with no exponent for everyday sizes: "0.031", "12.5", "4,285".
std::string format_number(double value);
/// "512 B", "1.51 GiB"
std::string format_bytes(double bytes);
/// Powers of 1000: "7.92 kJ", "350 W".
std::string format_metric(double value, const char* unit);
/// 0.75 is "75.0%".
std::string format_percent(double fraction);
/// "0.25s", "45s", "4m02s", "3h05m", "2d04h"
std::string format_duration(double seconds);

}  // namespace sextant
