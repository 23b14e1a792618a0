#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>

namespace sextant {

/// Collects what the library has to say beside its results. Safe to call from any thread.
class Diagnostics {
public:
    enum class Level {
        detail,   ///< How the work was done; shown with -v.
        note,     ///< An assumption or omission that the reader should know of; hidden by -q.
        warning,  ///< A result may mislead.
        damage,   ///< Input was damaged or skipped; the command ends with status 3.
    };
    using Sink = std::function<void(Level, std::string_view)>;

    /// Without a sink, damage is only counted.
    explicit Diagnostics(Sink sink = {}) : sink_(std::move(sink)) {}

    void detail(std::string_view message) { report(Level::detail, message); }
    void note(std::string_view message) { report(Level::note, message); }
    void warning(std::string_view message) { report(Level::warning, message); }
    void damage(std::string_view message) { report(Level::damage, message); }
    void report(Level level, std::string_view message);

    /// Reports only the first message of a topic, for a remark that thousands of tables may earn.
    void once(Level level, std::string_view topic, std::string_view message);

    [[nodiscard]] std::size_t damage_count() const;

private:
    Sink sink_;
    mutable std::mutex mutex_;
    std::set<std::string, std::less<>> topics_;
    std::size_t damage_count_ = 0;
};

}  // namespace sextant
