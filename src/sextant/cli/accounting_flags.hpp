#pragma once

#include <string>
#include <vector>

#include "sextant/cli/flags.hpp"
#include "sextant/cli/session.hpp"
#include "sextant/input/jobs.hpp"

namespace sextant::cli {

/// The flags of every command that reads job records.
struct AccountingFlags {
    std::vector<std::string> inputs;
    accounting::ReadOptions options;
    std::string since;
    std::string until;

    /// INPUT..., and both groups below.
    void declare(Flags& flags);
    /// --columns, --delimiter, --log-version
    void declare_format(Flags& flags);
    /// -j, -u, -g, -A, -r, -s, -N, -S, -E, -a and --name, with their long forms.
    void declare_filters(Flags& flags);

    /// Sets options.filter.since and .until in the session's zone, protects the inputs from -o, and reads.
    accounting::JobSet load(Session& session, const std::string& page = {});
};

}  // namespace sextant::cli
