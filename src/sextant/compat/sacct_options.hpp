#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sextant::compat {

struct SacctOptions {
    enum class Mode : std::uint8_t { list, dump, formatted_dump, help, version };
    struct Selection {
        std::uint32_t job = 0;
        std::optional<std::uint32_t> step;
    };

    Mode mode = Mode::list;
    std::string file = "/var/log/slurm_accounting.log";
    std::string log_version;
    std::vector<std::string> fields;
    std::vector<Selection> jobs;
    std::vector<std::string> partitions;
    std::vector<std::uint32_t> states;
    std::optional<std::uint32_t> uid;
    std::optional<std::uint32_t> gid;
    bool duplicates = true;
    bool header = true;
    bool totals_only = false;
    bool raw = false;
    int verbosity = 0;

    [[nodiscard]] bool wants(std::uint32_t job, std::uint32_t user, std::uint32_t group,
                             std::string_view partition) const;
    [[nodiscard]] bool wants_state(std::uint32_t state) const;
    /// True if -j names the job without a step, or is not given.
    [[nodiscard]] bool wants_whole(std::uint32_t job) const;
    [[nodiscard]] bool names_step(std::uint32_t job, std::uint32_t step) const;
};

/// Throws UsageError.
SacctOptions parse_sacct_options(int argc, char** argv);
std::string_view sacct_help();

}  // namespace sextant::compat
