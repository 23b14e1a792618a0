#include "sextant/scheduler/slurm/sacct/columns.hpp"

#include <array>

#include "sextant/base/text/strings.hpp"

namespace sextant::accounting {
namespace {

constexpr auto sacct_columns = std::to_array<SacctColumn>({
    {"JobID", Meaning::id, 12},
    {"JobIDRaw", Meaning::raw_id, 12},
    {"JobName", Meaning::name, 10},
    {"User", Meaning::user, 9},
    {"UID", Meaning::uid, 6},
    {"Group", Meaning::group, 9},
    {"GID", Meaning::gid, 6},
    {"Account", Meaning::account, 10},
    {"Partition", Meaning::partition, 10},
    {"QOS", Meaning::qos, 10},
    {"Cluster", Meaning::cluster, 10},
    {"NodeList", Meaning::node_list, 15},
    {"AdminComment", Meaning::admin_comment, 15},
    {"Exclusive", Meaning::exclusive, 0},
    {"State", Meaning::state, 10},
    {"ExitCode", Meaning::exit_code, 8},
    {"Submit", Meaning::submit, 19},
    {"Eligible", Meaning::eligible, 19},
    {"Start", Meaning::start, 19},
    {"End", Meaning::end, 19},
    {"Elapsed", Meaning::elapsed, 10},
    {"ElapsedRaw", Meaning::elapsed_raw, 10},
    {"Suspended", Meaning::suspended, 10},
    {"Timelimit", Meaning::limit, 10},
    {"TimelimitRaw", Meaning::limit_raw, 10},
    {"CPUTime", Meaning::core_time, 10},
    {"CPUTimeRAW", Meaning::core_time_raw, 10},
    {"TotalCPU", Meaning::total_cpu, 10},
    {"UserCPU", Meaning::user_cpu, 10},
    {"SystemCPU", Meaning::system_cpu, 10},
    {"AveCPU", Meaning::mean_cpu, 10},
    {"MinCPU", Meaning::min_cpu, 10},
    {"AllocCPUS", Meaning::cpus, 10},
    {"NCPUS", Meaning::cpus, 10},
    {"ReqCPUS", Meaning::requested_cpus, 8},
    {"NNodes", Meaning::nodes, 8},
    {"AllocNodes", Meaning::nodes, 10},
    {"ReqNodes", Meaning::requested_nodes, 8},
    {"NTasks", Meaning::tasks, 8},
    {"Restarts", Meaning::restarts, 8},
    {"ReqMem", Meaning::requested_memory, 10},
    {"ConsumedEnergy", Meaning::energy, 14},
    {"ConsumedEnergyRaw", Meaning::energy_raw, 17},
    {"AllocTRES", Meaning::allocated_tres, 10},
    {"ReqTRES", Meaning::requested_tres, 10},
    {"AllocGRES", Meaning::allocated_gres, 12},
    {"ReqGRES", Meaning::requested_gres, 12},
    {"TRESUsageInTot", Meaning::usage_in, 14},
    {"TRESUsageOutTot", Meaning::usage_out, 15},
    {"TRESUsageInAve", Meaning::task_usage, 14, mean_in},
    {"TRESUsageInMax", Meaning::task_usage, 14, max_in},
    {"TRESUsageOutAve", Meaning::task_usage, 15, mean_out},
    {"TRESUsageOutMax", Meaning::task_usage, 15, max_out},
    {"MaxRSS", Meaning::extreme_value, 10, 0},
    {"AveRSS", Meaning::extreme_mean, 10, 0},
    {"MaxRSSNode", Meaning::extreme_node, 10, 0},
    {"MaxRSSTask", Meaning::extreme_task, 10, 0},
    {"MaxVMSize", Meaning::extreme_value, 10, 1},
    {"AveVMSize", Meaning::extreme_mean, 10, 1},
    {"MaxVMSizeNode", Meaning::extreme_node, 14, 1},
    {"MaxVMSizeTask", Meaning::extreme_task, 14, 1},
    {"MaxPages", Meaning::unused_number, 8},
    {"AvePages", Meaning::unused_number, 10},
    {"MaxPagesNode", Meaning::ignored, 12},
    {"MaxPagesTask", Meaning::unused_number, 14},
    {"MinCPUNode", Meaning::extreme_node, 10, 2},
    {"MinCPUTask", Meaning::extreme_task, 10, 2},
    {"MaxDiskRead", Meaning::extreme_value, 12, 3},
    {"AveDiskRead", Meaning::extreme_mean, 14, 3},
    {"MaxDiskReadNode", Meaning::extreme_node, 15, 3},
    {"MaxDiskReadTask", Meaning::extreme_task, 15, 3},
    {"MaxDiskWrite", Meaning::extreme_value, 12, 4},
    {"AveDiskWrite", Meaning::extreme_mean, 14, 4},
    {"MaxDiskWriteNode", Meaning::extreme_node, 16, 4},
    {"MaxDiskWriteTask", Meaning::extreme_task, 16, 4},
    {"Comment", Meaning::comment},
    {"SystemComment", Meaning::free_text},
    {"WorkDir", Meaning::submission, 0, 0},
    {"SubmitLine", Meaning::submission, 0, 1},
    {"Constraints", Meaning::free_text},
    {"Extra", Meaning::free_text},
    {"Container", Meaning::free_text},
    {"StdIn", Meaning::free_text},
    {"StdOut", Meaning::submission, 0, 2},
    {"StdErr", Meaning::submission, 0, 3},
    {"Reason", Meaning::reason, 0, 4},
    {"WCKey", Meaning::free_text},
    {"Flags", Meaning::comma_list},
    {"Licenses", Meaning::comma_list},
    {"QOSREQ", Meaning::comma_list},
    {"ReqReservation", Meaning::comma_list},
});

constexpr SacctColumn other_usage{"TRESUsage", Meaning::comma_list};

}  // namespace

const SacctColumn* find_column(std::string_view name, bool may_be_cut) {
    const SacctColumn* longer = nullptr;
    int longer_count = 0;
    for (const SacctColumn& column : sacct_columns) {
        if (!equal_ignoring_case(column.name.substr(0, name.size()), name)) continue;
        if (column.name.size() == name.size()) return &column;
        longer = &column;
        ++longer_count;
    }
    if (may_be_cut && longer_count == 1) return longer;
    return equal_ignoring_case(name.substr(0, other_usage.name.size()), other_usage.name) ? &other_usage
                                                                                          : nullptr;
}

bool may_hold(Meaning meaning, std::string_view delimiter) {
    switch (meaning) {
        case Meaning::free_text:
        case Meaning::name:
        case Meaning::submission:
        case Meaning::comment:
        case Meaning::admin_comment:
            return true;
        case Meaning::comma_list:
        case Meaning::id:
        case Meaning::partition:
        case Meaning::node_list:
        case Meaning::allocated_tres:
        case Meaning::requested_tres:
        case Meaning::allocated_gres:
        case Meaning::requested_gres:
        case Meaning::usage_in:
        case Meaning::usage_out:
        case Meaning::task_usage:
            return delimiter == ",";
        case Meaning::state:
            return delimiter == " ";
        default:
            return false;
    }
}

}  // namespace sextant::accounting
