#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sextant/base/error.hpp"

namespace sextant::compat {

/// Ends sh5util with one of the original's exit statuses. The message includes its "error: " or "fatal: ".
class Sh5utilFailure : public Error {
public:
    static constexpr int fatal = 1;
    static constexpr int no_such_data = 237;
    static constexpr int general = 255;

    Sh5utilFailure(int status, const std::string& message) : Error(message), status_(status) {}
    [[nodiscard]] int status() const { return status_; }

private:
    int status_;
};

struct Sh5utilOptions {
    enum class Mode { merge, extract, item, list };

    Mode mode = Mode::merge;
    std::uint64_t job = 0;
    std::string step;  ///< As typed; empty for all.
    std::string input;
    std::string output;
    std::string series;
    std::string item;
    std::string node;  ///< Empty for all.
    std::string profile_folder;
    std::string user;
    bool totals = true;
    bool keep_sources = false;
    bool verbose = false;

    [[nodiscard]] bool wants_tasks() const { return series.starts_with("Task"); }
    /// The 3 of "Tasks/3" or "Task_3"; empty for "Task" and "Tasks".
    [[nodiscard]] std::string rank() const;
};

/// Fills in the default names. Returns nothing if it has answered by itself, as for --help.
std::optional<Sh5utilOptions> parse_sh5util_options(int argc, char** argv);

/// The checks on -s and -d, which differ between the two layouts.
void check_series_and_item(const Sh5utilOptions& options, bool legacy);

/// True if `typed` names the field in any of the spellings that Slurm's files and manuals have used.
bool names_item(std::string_view typed, std::string_view field);

}  // namespace sextant::compat
