#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/base/error.hpp"
#include "sextant/scheduler/client.hpp"

// Running Slurm's commands.
namespace sextant::accounting {

/// Ours, without the user's settings that would change what a client prints, or whom it asks. Times are Unix
/// seconds.
std::vector<std::string> slurm_client_environment();
/// The database refuses a query by time that is wider than the site's MaxQueryTimeRange.
class WindowTooWide : public Error {
public:
    WindowTooWide();
};
bool says_too_wide(std::string_view message);

inline constexpr int max_windows = 16;
/// After [from, to) was refused: calls `ask` with up to max_windows parts of it that are not, the latest
/// first, until it returns false. Returns the end of what is left unasked, which is `from` if nothing is.
Instant ask_in_windows(Instant from, Instant to, const std::function<bool(Instant, Instant)>& ask);

/// What a client prints. Nothing if it is absent, fails or passes the time limit; a warning says so, unless
/// Slurm merely does not know the job. Throws WindowTooWide.
std::optional<std::string> ask_slurm(std::string_view client, std::vector<std::string> arguments,
                                     const Context& context);

}  // namespace sextant::accounting
