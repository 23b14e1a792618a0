#pragma once

#include <chrono>

namespace sextant::query {

/// Times some work, to be followed by a rest ten times as long: a large job or a slow server is asked less
/// often.
class RestTimer {
public:
    [[nodiscard]] double rest_s() const {
        return 10 * std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    }

private:
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace sextant::query
