#pragma once

#include "recorder/system.hpp"

namespace sextant::recorder {

/// The stand-in keeps standard error for its last messages, but a reader must not wait for its end of file
/// because of that alone. This notices when the command has closed it and runs on.
class StderrWatch {
public:
    /// While standard error is still the command's.
    StderrWatch();

    /// True once. `thread` is any living one of the command's.
    bool sees_it_closed(pid_t thread, Count now_ms);
    /// How long it may be until the next call.
    [[nodiscard]] Count patience_ms() const;

private:
    std::string stream_;  ///< As /proc names it. Empty if it has no reader, or has been given up.
    Count next_look_ms_ = 0;
    bool seemed_closed_ = false;
};

}  // namespace sextant::recorder
