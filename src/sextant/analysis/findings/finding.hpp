#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sextant/table/fields.hpp"

namespace sextant::analysis {

/// Among findings of one severity, the order here is the order shown.
enum class FindingCode {
    out_of_memory,
    timeout,
    node_failure,
    failed,
    missing_data,
    suspect_data,
    memory_growth,
    memory_near_limit,
    imbalance,
    serial_phase,
    idle_gpu,
    idle_node,
    serial_program,
    low_cpu,
    io_phase,
    requeued,
    suspended,
    memory_over_request,
    time_over_request,
};

enum class Severity { critical, warning, note };

/// "memory_growth"
std::string_view code_name(FindingCode code);
/// "Memory growth"
std::string_view code_title(FindingCode code);
std::string_view severity_name(Severity severity);

/// Something worth knowing about a job, with its evidence.
struct Finding {
    FindingCode code = FindingCode::failed;
    Severity severity = Severity::warning;
    std::string message;
    std::string remedy;
    std::optional<std::string> step;
    std::optional<std::string> node;
    std::optional<std::int64_t> rank;
    std::optional<double> from_s;  ///< Since the job started.
    std::optional<double> to_s;
    std::optional<double> amount;
    std::string_view amount_unit;  ///< "bytes_per_s", "bytes", "s", "fraction", "ratio" or "count".
};

const table::Fields<Finding>& finding_fields();

}  // namespace sextant::analysis
