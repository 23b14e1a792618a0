#include "sextant/compat/sacct_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "sextant/base/error.hpp"
#include "sextant/base/io/users.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::compat {
namespace {

using accounting::log_state;
using accounting::LogMeasure;
using accounting::State;
using SacctCell = std::function<std::string(const SacctRow&)>;

std::string sacct_text(accounting::Text text, std::size_t width) {
    return text.empty() ? "unknown" : shorten(printable(text.view()), width);
}

std::string sacct_duration(std::uint64_t microseconds) {
    const std::uint64_t seconds = microseconds / 1'000'000;
    const std::uint64_t hours = seconds / 3600;
    if (hours >= 24)
        return fmt::format("{}-{:02}:{:02}:{:02}", hours / 24, hours % 24, seconds / 60 % 60, seconds % 60);
    if (hours > 0) return fmt::format("{}:{:02}:{:02}", hours, seconds / 60 % 60, seconds % 60);
    return fmt::format("{}:{:02}.{:03}", seconds / 60, seconds % 60, microseconds / 1000 % 1000);
}

std::string sacct_size(double exact) {
    auto value = static_cast<double>(static_cast<float>(exact));
    if (value < 1 || (value < 2 * gib && std::fmod(std::floor(value), 512) != 0)) {
        return fmt::format("{:.0f}", std::floor(value));
    }
    constexpr std::array<std::string_view, 6> suffixes{"", "K", "M", "G", "T", "P"};
    std::size_t unit = 0;
    for (; value > kib && unit + 1 < suffixes.size(); ++unit) value /= kib;
    return fmt::format("{:.{}f}{}", value, value == std::floor(value) ? 0 : 2, suffixes[unit]);
}

template <typename Number>
std::string sacct_measure(LogMeasure measure, accounting::Maybe<Number> known) {
    if (!known) return "-";
    const auto value = static_cast<double>(*known);
    if (measure == accounting::log_cpu)
        return sacct_duration(static_cast<std::uint64_t>(std::min(value, 1e12)) * 1'000'000);
    return sacct_size(measure == accounting::log_pages ? value : value * kib);
}

SacctCell sacct_extreme(LogMeasure measure) {
    return [measure](const SacctRow& row) {
        const auto& extreme = row.totals.usage.extremes[measure];
        const std::string value = sacct_measure(measure, extreme.value);
        if (row.step == nullptr && lists_steps(row.job)) return value + "/- - -";
        const auto node = node_of(extreme, row.totals.host_lists[measure].value_or(row.job.nodes));
        return fmt::format("{}/{}:{} - {}", value, printable(node.value_or("'N/A'")),
                           extreme.task ? std::to_string(*extreme.task) : "-",
                           sacct_measure(measure, extreme.mean));
    };
}

SacctCell sacct_rusage(std::size_t index) {
    return [index](const SacctRow& row) { return std::to_string(row.totals.usage.rusage[index]); };
}

SacctCell sacct_cpu(std::size_t kind) {
    return [kind](const SacctRow& row) { return sacct_duration(row.totals.cpu.microseconds(kind)); };
}

SacctCell sacct_time(const Zone& zone, bool raw, std::uint32_t (*time_of)(const SacctRow&)) {
    return [zone, raw, time_of](const SacctRow& row) -> std::string {
        const std::uint32_t time = time_of(row);
        if (raw) return fmt::format("{:>14}", time);
        return time == 0 ? "Unknown" : zone.format(time, "%m/%d-%H:%M:%S");
    };
}

/// Asks the system once for each id, as a directory service may be slow.
SacctCell sacct_owner(bool is_user) {
    return [is_user, names = std::map<std::uint32_t, std::string>()](const SacctRow& row) mutable {
        const std::uint32_t id = is_user ? row.job.uid : row.job.gid;
        const auto [entry, is_new] = names.try_emplace(id);
        if (is_new) entry->second = (is_user ? user_name(id) : group_name(id)).value_or("(unknown)");
        return entry->second;
    };
}

std::string sacct_status(const SacctRow& row) {
    if (row.state != log_state(State::cancelled)) return std::string(sacct_state_name(row.state));
    return fmt::format("CANCELLED  by {:>6}", static_cast<std::int32_t>(row.job.killed_by));
}

std::string sacct_id(const SacctRow& row) {
    return row.step != nullptr ? fmt::format("{}.{}", row.job.id, row.step->step_id().name())
                               : std::to_string(row.job.id);
}

std::string sacct_nodes(const SacctRow& row) {
    if (row.step != nullptr) return "";
    return row.job.nodes.empty() ? "(unknown)" : printable(row.job.nodes.view());
}

std::string sacct_short_vsize(const SacctRow& row, bool raw) {
    const auto value = row.totals.usage.extremes[accounting::log_vsize].value;
    return raw && value ? fmt::format("{:.0f}", *value * kib) : sacct_measure(accounting::log_vsize, value);
}

}  // namespace

std::string_view sacct_state_name(std::uint32_t state) {
    if (state > log_state(State::node_fail)) return "UNKNOWN";
    return state == log_state(State::node_fail) ? "NODE_FAILED"
                                                : accounting::state_name(static_cast<State>(state));
}

SacctRow sacct_row(const accounting::LogJob& job) {
    return {job, nullptr, total_of(job), job.state, job.step_status, job.start, job.end, job.run_time()};
}

SacctRow sacct_row(const accounting::LogJob& job, const accounting::LogStep& step) {
    const accounting::LogStepDetail& detail = *step.detail;
    SacctRow row{
        job,           &step, {}, job.state_of(step), detail.wait_status, detail.start, job.end_of(step),
        detail.elapsed};
    std::ranges::copy(step.cpu.counts, row.totals.cpu.counts.begin());
    std::ranges::copy(detail.usage.rusage, row.totals.usage.rusage.begin());
    row.totals.usage.extremes = detail.usage.extremes;
    row.totals.host_lists.fill(detail.nodes);
    row.totals.tasks = step.tasks;
    row.totals.cpus = detail.cpus;
    return row;
}

std::vector<SacctColumn> all_sacct_columns(const Zone& zone, bool raw) {
    using Row = const SacctRow&;
    return {
        {"account", "account", -16,
         [](Row row) { return sacct_text(row.step ? row.step->detail->account : row.job.account, 16); }},
        {"blockid", "BlockID", -16, [](Row row) { return sacct_text(row.job.block, 16); }},
        {"cpu", "Cpu", 15, sacct_cpu(0)},
        {"cputime", "MinCPUtime/Node:Task - Ave", -50, sacct_extreme(accounting::log_cpu), 36},
        {"elapsed", "Elapsed", 15,
         [](Row row) { return sacct_duration(std::uint64_t{row.elapsed} * 1'000'000); }},
        {"end", "End Time", -14, sacct_time(zone, raw, [](Row row) { return row.end; })},
        {"exitcode", "ExitCode", 8,
         [](Row row) { return std::to_string(static_cast<std::int32_t>(row.wait_status)); }},
        {"gid", "Gid", 5, [](Row row) { return std::to_string(row.job.gid); }},
        {"group", "Group", -9, sacct_owner(false)},
        {"idrss", "Idrss", 8,
         [](Row row) { return sacct_size(static_cast<double>(row.totals.usage.rusage[2])); }, 6},
        {"inblocks", "Inblocks", 9, sacct_rusage(7)},
        {"isrss", "Isrss", 8, sacct_rusage(3), 6},
        {"ixrss", "Ixrss", 8, sacct_rusage(1), 6},
        {"job", "Job", 8, [](Row row) { return std::to_string(row.job.id); }},
        {"jobid", "JobID", -10, sacct_id},
        {"jobname", "Jobname", -18,
         [](Row row) { return sacct_text(row.step ? row.step->detail->name : row.job.name, 18); }},
        {"majflt", "Majflt", 8, sacct_rusage(5), 6},
        {"minflt", "Minflt", 8, sacct_rusage(4), 6},
        {"msgrcv", "Msgrcv", 9, sacct_rusage(10)},
        {"msgsnd", "Msgsnd", 9, sacct_rusage(9)},
        {"ncpus", "Ncpus", 7, [](Row row) { return std::to_string(row.totals.cpus); }},
        {"nivcsw", "Nivcsw", 9, sacct_rusage(13)},
        {"nodes", "Nodes", -30, sacct_nodes},
        {"nsignals", "Nsignals", 9, sacct_rusage(11)},
        {"nswap", "Nswap", 8, sacct_rusage(6), 6},
        {"ntasks", "Ntasks", 7, [](Row row) { return std::to_string(row.totals.tasks); }},
        {"nvcsw", "Nvcsw", 9, sacct_rusage(12)},
        {"outblocks", "Outblocks", 9, sacct_rusage(8)},
        {"pages", "MaxPages/Node:Task - Ave", -50, sacct_extreme(accounting::log_pages), 34},
        {"partition", "Partition", -10, [](Row row) { return sacct_text(row.job.partition, 10); }},
        {"rss", "MaxRSS/Node:Task - Ave", -50, sacct_extreme(accounting::log_rss), 32},
        {"start", "Start Time", -14, sacct_time(zone, raw, [](Row row) { return row.start; })},
        {"status", "Status", -20, sacct_status},
        {"submit", "Submit Time", -14,
         sacct_time(zone, false, [](Row row) { return row.step ? row.start : row.job.submit; })},
        {"systemcpu", "SystemCpu", 15, sacct_cpu(2)},
        {"uid", "Uid", 5, [](Row row) { return std::to_string(row.job.uid); }},
        {"user", "User", -9, sacct_owner(true)},
        {"usercpu", "UserCpu", 15, sacct_cpu(1)},
        {"vsize", "MaxVSIZE/Node:Task - Ave", -50, sacct_extreme(accounting::log_vsize), 34},
        {"vsize_short", "MaxVSIZE", 10, [raw](Row row) { return sacct_short_vsize(row, raw); }},
    };
}

SacctTable::SacctTable(const std::vector<std::string>& fields, const Zone& zone, bool raw) {
    const auto all = all_sacct_columns(zone, raw);
    const std::map<std::string, std::string> aliases{
        {"finished", "end"}, {"nprocs", "ntasks"}, {"submitted", "submit"}};
    for (const auto& field : fields) {
        std::string name = to_lower(field);
        if (aliases.contains(name)) name = aliases.at(name);
        const auto found =
            std::find_if(all.begin(), all.end(), [&](const auto& column) { return column.name == name; });
        if (found == all.end())
            throw UsageError(fmt::format("Invalid field requested: \"{}\"; --help lists them", field));
        columns_.push_back(*found);
    }
}

std::string SacctTable::join(const std::function<std::string(const SacctColumn&)>& text_of) const {
    std::string line;
    for (const SacctColumn& column : columns_) {
        const std::string text = text_of(column);
        const auto width = static_cast<std::size_t>(std::abs(column.width));
        const std::size_t padding = width - std::min(width, display_width(text));
        line.append(column.width > 0 ? padding : 0, ' ')
            .append(text)
            .append(column.width < 0 ? padding + 1 : 1, ' ');
    }
    line.back() = '\n';
    return line;
}

std::string SacctTable::heading() const {
    return join([](const SacctColumn& column) { return std::string(column.heading); }) +
           join([](const SacctColumn& column) {
               return std::string(
                   static_cast<std::size_t>(column.dashes != 0 ? column.dashes : std::abs(column.width)),
                   '-');
           });
}

std::string SacctTable::line(const SacctRow& row) const {
    return join([&row](const SacctColumn& column) { return column.cell(row); });
}

}  // namespace sextant::compat
