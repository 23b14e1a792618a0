#pragma once

#include <atomic>
#include <exception>

// How a program that embeds the library ends a query early, as Python does on Ctrl-C. The command has no
// need of it, since a signal ends its process.
namespace sextant {

/// Not an Error, so that no reader takes it for damaged input and carries on.
class Stopped : public std::exception {
public:
    [[nodiscard]] const char* what() const noexcept override { return "stopped by the caller"; }
};

/// While it lives, this thread and those of its parallel loops heed `flag`, which may be null.
class StopScope {
public:
    explicit StopScope(const std::atomic<bool>* flag);
    StopScope(const StopScope&) = delete;
    StopScope& operator=(const StopScope&) = delete;
    ~StopScope();

    /// This thread's flag, to pass on to another.
    static const std::atomic<bool>* current();

private:
    const std::atomic<bool>* outer_;
};

bool stop_requested();
void throw_if_stopped();
/// Call before a read that may block. Throws Stopped instead of waiting for ever on a silent pipe.
void await_input(int descriptor);

}  // namespace sextant
