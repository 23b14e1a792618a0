#pragma once

#include <string>
#include <vector>

#include "sextant/analysis/job_report.hpp"
#include "sextant/cli/accounting_flags.hpp"

namespace sextant::cli {

/// A report, and the records that it points into.
struct LoadedJob {
    accounting::JobSet records;
    analysis::JobReport report;
};

/// Which job is wanted, and where to look.
struct JobQuery {
    std::string id;  ///< Empty if the inputs hold just one job.
    std::vector<std::string> inputs;
    /// Searched only once the job is known, so that they may hold many.
    std::vector<std::string> shared_inputs;

    /// Takes an argument as the id if it looks like one and is not a file, else as an input.
    void take_id_or_input(const std::string& argument);
};

/// What `job` and `compare` share: their flags, and finding a job's record and profile.
class JobLoader {
public:
    void declare(Flags& flags);

    /// The defaults, then the site's file, then that of --config.
    [[nodiscard]] analysis::Thresholds thresholds() const;
    [[nodiscard]] LoadedJob load(const JobQuery& query, Session& session) const;

    /// Refuses --html and --svg paths that would replace an input or each other.
    void protect(const std::vector<std::string>& inputs, const Session& session) const;

    std::string html;
    std::string svg;

private:
    AccountingFlags accounting_;
    std::string config_;
};

}  // namespace sextant::cli
