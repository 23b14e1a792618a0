#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/records/format.hpp"

// Running a scheduler's commands.
namespace sextant::accounting {

/// The first on PATH that is not this program's stand-in; empty if there is none.
std::string find_client(std::string_view name);

/// $SEXTANT_SLURM_TIMEOUT seconds, else 10.
std::chrono::seconds client_time_limit();
/// False if there is still nothing to read at the deadline.
bool wait_for_output(int descriptor, std::chrono::steady_clock::time_point deadline);

struct Answer {
    bool succeeded = false;
    std::string text;
    std::string complaint;  ///< The start of its standard error.
};

/// Ours, as NAME=VALUE.
std::vector<std::string> own_environment();

/// Nothing if it is absent, or passes the time limit, of which a warning tells.
std::optional<Answer> ask_client(std::string_view client, std::vector<std::string> arguments,
                                 const Context& context,
                                 std::vector<std::string> environment = own_environment(),
                                 std::chrono::seconds limit = client_time_limit());

/// With a warning, unless the scheduler merely does not know the job.
void report_failure(std::string_view client, const Answer& answer, bool job_is_unknown,
                    const Context& context);

/// The jobs in what a client printed.
JobSet read_answer(std::string_view client, std::string_view text, const Format& format,
                   const ReadOptions& options, const Context& context);

}  // namespace sextant::accounting
