#pragma once

#include <string>
#include <vector>

#include "sextant/cli/accounting_flags.hpp"
#include "sextant/cli/session.hpp"
#include "sextant/query/job.hpp"

namespace sextant::cli {

/// The flags that `job` and `compare` share.
struct JobFlags {
    std::vector<std::string> arguments;
    std::string html;
    std::string svg;
    std::string config;
    AccountingFlags accounting;

    void declare(Flags& flags);
    /// Also checks the outputs against the arguments.
    [[nodiscard]] query::JobRequest request(Session& session) const;
};

}  // namespace sextant::cli
