#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "sextant/analysis/causes/cause.hpp"
#include "sextant/model/job_output.hpp"

// Which of the errors in one file is the cause, and which are its consequences. The cause is the first error
// that was not survived. One that 40 ordinary lines follow was survived; for a missing file that is 5 lines,
// and for a full disk 500. A launcher's report counts only if the child's own error is not there. In a job
// that completed, an error must be in the last 10 lines if it surely ended its program, and otherwise in the
// last 2.
namespace sextant::analysis {

/// What the record says of the job, as far as it bears on its output.
struct Ending {
    bool failed = false;
    /// A recorded command did, and the script may have printed much since.
    bool went_on_after_failure = false;
    bool by_timeout_command = false;
    bool at_start = false;
    std::optional<bool> has_gpu;
};

struct SeenError {
    const accounting::Passage* passage = nullptr;
    const Cause* cause = nullptr;
    std::size_t line = 0;  ///< That shows the cause.
    std::size_t position = 0;
    std::size_t went_on = 0;  ///< For how many ordinary lines after it.
};

struct ChosenError {
    SeenError error;
    std::vector<SeenError> context;      ///< Others that help to understand it.
    const Cause* consequence = nullptr;  ///< How it then ended the job.
    bool in_workflow = false;

    /// Of those in two files, the heavier explains more.
    [[nodiscard]] int weight() const;
};

/// The first error that was not survived.
std::optional<ChosenError> choose_error(const accounting::JobOutput& output, const Ending& ending);

}  // namespace sextant::analysis
