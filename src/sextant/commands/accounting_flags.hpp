#pragma once

#include <string>
#include <vector>

#include "sextant/commands/flags.hpp"
#include "sextant/query/records.hpp"

namespace sextant::commands {

/// The flags of every command that reads job records.
struct AccountingFlags {
    std::vector<std::string> inputs;
    accounting::ReadOptions options;
    std::string since;
    std::string until;
    bool records_only = false;

    /// INPUT..., and both groups below.
    void declare(Flags& flags);
    void declare_cluster(Flags& flags);
    /// --columns, --delimiter, --log-version, --benchmark-path
    void declare_format(Flags& flags);
    /// -j, -u, -g, -A, -r, -s, -N, -S, -E, -a and --name, with their long forms.
    void declare_filters(Flags& flags);

    /// With --since and --until read in that zone.
    [[nodiscard]] query::RecordsRequest request(const Zone& zone) const;
};

inline void declare_config(Flags& flags, std::string& path) {
    flags.text("--config", "FILE", path, "A file of thresholds that override the site's");
}

}  // namespace sextant::commands
