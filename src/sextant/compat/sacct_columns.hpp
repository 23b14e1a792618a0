#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sextant/scheduler/slurm/text_log/jobs.hpp"

namespace sextant::compat {

/// A job's or a step's line of output.
struct SacctRow {
    const accounting::LogJob& job;
    const accounting::LogStep* step = nullptr;
    accounting::LogTotals totals;
    std::uint32_t state = 0;
    std::uint32_t wait_status = 0;
    std::uint32_t start = 0;
    std::uint32_t end = 0;
    std::uint32_t elapsed = 0;
};

SacctRow sacct_row(const accounting::LogJob& job);
SacctRow sacct_row(const accounting::LogJob& job, const accounting::LogStep& step);
inline bool lists_steps(const accounting::LogJob& job) {
    return job.track_steps || job.steps.size() > 1;
}
std::string_view sacct_state_name(std::uint32_t state);

struct SacctColumn {
    std::string_view name;
    std::string_view heading;
    int width = 0;  ///< Negative to align left, as in printf.
    std::function<std::string(const SacctRow&)> cell;
    int dashes = 0;  ///< If they do not fill the width.
};

std::vector<SacctColumn> all_sacct_columns(const Zone& zone, bool raw);

/// The chosen columns, side by side.
class SacctTable {
public:
    /// Throws UsageError for an unknown field.
    SacctTable(const std::vector<std::string>& fields, const Zone& zone, bool raw);

    [[nodiscard]] std::string heading() const;
    [[nodiscard]] std::string line(const SacctRow& row) const;

private:
    std::string join(const std::function<std::string(const SacctColumn&)>& text_of) const;

    std::vector<SacctColumn> columns_;
};

}  // namespace sextant::compat
