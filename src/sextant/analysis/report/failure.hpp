#pragma once

#include <string>
#include <string_view>

#include "sextant/analysis/report/job_report.hpp"
#include "sextant/model/job.hpp"

// What exit statuses and signals mean.
namespace sextant::analysis {

inline constexpr const char* remedy_after_hang = "Find the cause of the hang before you ask for more time.";

using accounting::FailureWords;

/// `record` is the run itself, or a step or command of it.
FailureWords words_for(const accounting::Run& run, const accounting::Record& record);
/// "exited with status 127", "was killed by signal 11 (SIGSEGV)"
std::string how_it_exited(const accounting::Record& record);

/// A step or a recorded command that failed.
struct Failure {
    accounting::Record record;  ///< With its exit status or signal.
    std::string subject;        ///< "Step 0 (a.out)", "The script", "python3"
    std::string brief_subject = "it";
    std::optional<StepId> step;
    std::optional<double> at_s;  ///< Since the job started.
};

/// The step that failed first, of which the script only passes on the status. Without one, the first recorded
/// command that did.
std::optional<Failure> first_failure(const JobReport& report);

/// By a code of its own, which then outranks what the output shows.
bool scheduler_names_cause(const accounting::Run& run);
bool output_names_cause(const JobReport& report);
/// ": a command was not found"; empty if nothing says why.
std::string why_it_failed(const JobReport& report);

}  // namespace sextant::analysis
