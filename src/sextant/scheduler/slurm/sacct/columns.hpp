#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "sextant/import/records/values.hpp"

namespace sextant::accounting {

/// What a column of sacct text means to us. Ranges are tested: those up to `comma_list` are not read,
/// `name` to `exclusive` take any text, and `elapsed` to `energy_raw` are numbers.
enum class Meaning : std::uint8_t {
    ignored,
    free_text,      ///< Ignored too, but may hold the delimiter or a newline.
    comma_list,     ///< Ignored too, but may hold commas.
    unused_number,  ///< Only checked: other text there is a sign that the row's cells have shifted.
    id,
    raw_id,
    name,
    user,
    uid,
    group,
    gid,
    account,
    partition,
    qos,
    cluster,
    node_list,
    comment,
    submission,  ///< Free text, at its place in submission_texts.
    reason,
    admin_comment,
    exclusive,
    state,
    exit_code,
    submit,
    eligible,
    start,
    end,
    elapsed,
    elapsed_raw,
    suspended,
    limit,
    limit_raw,
    core_time,
    core_time_raw,
    total_cpu,
    user_cpu,
    system_cpu,
    mean_cpu,
    min_cpu,
    cpus,
    requested_cpus,
    nodes,
    requested_nodes,
    tasks,
    restarts,
    requested_memory,
    energy,
    energy_raw,
    allocated_tres,
    requested_tres,
    allocated_gres,
    requested_gres,
    usage_in,
    usage_out,
    task_usage,  ///< A mean or maximum over the tasks, as a list of resources.
    extreme_value,
    extreme_mean,
    extreme_node,
    extreme_task,
};

enum TaskUsage : std::uint8_t { mean_in, max_in, mean_out, max_out, task_usages };

inline constexpr std::array submission_texts{&Submission::work_dir, &Submission::command,
                                             &Submission::std_out, &Submission::std_err, &Submission::reason};

struct SacctColumn {
    std::string_view name;
    Meaning meaning = Meaning::ignored;
    std::uint8_t width = 0;                     ///< sacct's own, where we know it.
    std::uint8_t extreme = 0;                   ///< A StepReading::Measure, or for task_usage a TaskUsage.
    DateOrder date_order = DateOrder::unknown;  ///< As the file shows it.
};

/// In any case; a heading cut to a narrow column is found if only one name starts so. Null if unknown.
const SacctColumn* find_column(std::string_view name, bool may_be_cut = false);

/// True if sacct may print this delimiter inside the column.
bool may_hold(Meaning meaning, std::string_view delimiter);

}  // namespace sextant::accounting
