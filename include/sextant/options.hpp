#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

/// Marks what the shared library exports. Everything else in it is private.
#define SEXTANT_API __attribute__((visibility("default")))

/// The public interface. Later releases keep programs written against it compiling and working: they only
/// add functions, and members at the end of structs. Sizes are bytes, durations seconds, instants Unix
/// seconds and efficiencies fractions. An empty optional is unknown, which is not 0.
namespace sextant::api {

/// Thrown when a call cannot be done at all. The message names the file, the place and the cause.
class SEXTANT_API Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

enum class MessageKind {
    note,     ///< An assumption that was made.
    warning,  ///< A result may mislead.
    damage,   ///< Part of the input was damaged, and was skipped.
};

/// What every call takes.
struct Options {
    /// Called one at a time, from any thread. Without it, damaged input throws Error, so that no caller
    /// gets a partial result unawares.
    std::function<void(MessageKind, std::string_view)> on_message;
    unsigned threads = 0;   ///< 0 takes the CPUs allowed, up to 8.
    std::string time_zone;  ///< Of times that name none, such as "Europe/Berlin". Empty is the local zone.
};

/// "0.2.0"
SEXTANT_API std::string_view version();

}  // namespace sextant::api
