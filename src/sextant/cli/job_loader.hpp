#pragma once

#include <string>

#include "sextant/cli/accounting_flags.hpp"
#include "sextant/query/job_search.hpp"

namespace sextant::cli {

/// What `job` and `compare` share: their flags, and finding a job's record and profile.
class JobLoader {
public:
    void declare(Flags& flags);

    /// The defaults, then the site's file, then that of --config.
    [[nodiscard]] analysis::Thresholds thresholds() const;
    /// Refuses outputs that would replace each other, or a file that the job was read from.
    [[nodiscard]] query::LoadedJob load(const query::JobQuery& query, Session& session) const;

    std::string html;
    std::string svg;

private:
    AccountingFlags accounting_;
    std::string config_;
};

}  // namespace sextant::cli
