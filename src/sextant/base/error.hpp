#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace sextant {

/// A failure that a person can act on. The message reads "FILE: PLACE: CAUSE".
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The request is wrong, whatever the input holds.
class UsageError : public Error {
public:
    using Error::Error;
};

/// Throws "PATH: cannot ACTION: <what errno says>".
[[noreturn]] void throw_system_error(std::string_view path, std::string_view action);

}  // namespace sextant
