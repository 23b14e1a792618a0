#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace sextant {

/// A line on standard error that shows how far long work has come. It stays silent unless enabled, and
/// for the first second. Safe to advance from any thread.
class Progress {
public:
    /// `total` is 0 if unknown.
    Progress(std::string label, std::uint64_t total);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() { clear_line(); }

    void advance(std::uint64_t amount = 1);

    /// The command enables it when standard error is a terminal.
    static void enable(bool enabled);
    /// Erases the line, before anything else is written to the terminal.
    static void clear_line();

private:
    std::string label_;
    std::uint64_t total_;
    std::atomic<std::uint64_t> done_ = 0;
    std::atomic<std::int64_t> next_draw_ms_;
};

}  // namespace sextant
