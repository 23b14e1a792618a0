#include "sextant/compat/sacct_dump.hpp"

#include <fmt/format.h>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"

namespace sextant::compat {
namespace {

std::string dumped_text(accounting::Text text, std::string_view missing = "(null)") {
    return printable(text.get().value_or(missing));
}

std::string dumped_time(std::uint32_t seconds) {
    const CivilTime time = to_civil(seconds);
    return fmt::format("{}{:02}{:02}{:02}{:02}{:02}", time.year, time.month, time.day, time.hour, time.minute,
                       time.second);
}

template <typename Number>
std::string dumped_number(accounting::Maybe<Number> value, int decimals) {
    return value ? fmt::format("{:.{}f}", static_cast<double>(*value), decimals) : "-";
}

std::string dumped_head(const SacctRow& row) {
    return fmt::format("{} {} {} {} {} -", row.job.id, dumped_text(row.job.partition), dumped_time(row.start),
                       row.job.submit, dumped_text(row.job.block, "-"));
}

std::string dumped_figures(const SacctRow& row) {
    constexpr std::array<std::string_view, 9> states{"PD", "R", "S", "CD", "CA", "F", "TO", "NF", "JOB_END"};
    const bool abandoned = row.step != nullptr && row.state != row.step->state;
    const auto& usage = row.totals.usage;
    std::string text = fmt::format("{} {} {} {} {} {}", dumped_time(row.end),
                                   row.state < states.size() ? states[row.state] : "UNKNOWN",
                                   abandoned ? 1 : static_cast<std::int32_t>(row.wait_status),
                                   row.totals.tasks, row.totals.cpus, row.elapsed);
    for (const auto count : row.totals.cpu.counts) text += fmt::format(" {}", count);
    for (const auto count : usage.rusage) text += fmt::format(" {}", count);
    for (const auto measure : {accounting::log_vsize, accounting::log_rss}) {
        text += ' ' + dumped_number(usage.extremes[measure].value, 0);
    }
    for (std::size_t measure = 0; measure < accounting::log_measures; ++measure) {
        const auto& extreme = usage.extremes[measure];
        if (measure == accounting::log_pages) text += ' ' + dumped_number(extreme.value, 0);
        if (measure == accounting::log_cpu) {
            text += ' ' + (extreme.value ? fmt::format("{:.2f}", static_cast<float>(*extreme.value)) : "-");
        }
        text += fmt::format(" {} {} {}", extreme.node.value_or(accounting::log_minus_two),
                            dumped_number(extreme.task, 0), dumped_number(extreme.mean, 2));
    }
    return text;
}

}  // namespace

std::string_view record_type_name(accounting::LogRecord::Type type) {
    constexpr std::array<std::string_view, 4> names{"JOB_START", "JOB_STEP", "JOB_SUSPEND", "JOB_TERMINATED"};
    return names[static_cast<std::size_t>(type)];
}

std::string dump_start(const SacctRow& row) {
    const auto& job = row.job;
    const std::string priority =
        job.priority == accounting::log_minus_one ? "-1" : std::to_string(job.priority);
    return fmt::format("{} JOB_START 1 16 {} {} {} {} {} {} {} {}\n", dumped_head(row), job.uid, job.gid,
                       dumped_text(job.name, "(unknown)"), lists_steps(job) ? 1 : 0, priority,
                       row.totals.cpus, dumped_text(job.nodes, "(unknown)"), dumped_text(job.account));
}

std::string dump_usage(const SacctRow& row) {
    const auto& job = row.job;
    if (row.step != nullptr) {
        return fmt::format("{} JOB_STEP 1 50 {} {} {} {} {}\n", dumped_head(row), row.step->id,
                           dumped_figures(row), dumped_text(row.step->detail->name),
                           dumped_text(row.step->detail->nodes), dumped_text(job.account));
    }
    return fmt::format("{} JOB_TERMINATED 1 50 {} {} - {} {} {}\n", dumped_head(row), row.elapsed,
                       dumped_figures(row), dumped_text(job.nodes, "(unknown)"), dumped_text(job.account),
                       static_cast<std::int32_t>(job.killed_by));
}

std::string dump_fields(std::string_view line, std::uint64_t number, const accounting::LogRecord& record) {
    constexpr std::array<std::string_view, 4> own_names{
        "jobName TrackSteps priority ncpus nodeList account",
        ("jobStep status exitcode ntasks ncpus elapsed cpu_sec cpu_usec user_sec user_usec sys_sec sys_usec "
         "rss ixrss "
         "idrss isrss minflt majflt nswap inblocks oublocks msgsnd msgrcv nsignals nvcsw nivcsw max_vsize "
         "max_vsize_task ave_vsize max_rss max_rss_task ave_rss max_pages max_pages_task ave_pages "
         "min_cputime "
         "min_cputime_task ave_cputime StepName StepNodes max_vsize_node max_rss_node max_pages_node "
         "min_cputime_node account requid"),
        "totElapsed status", "totElapsed status requid"};
    const std::string names =
        fmt::format("job partition job_submit timestamp uid gid BlockID reserved-2 recordType {}",
                    own_names[static_cast<std::size_t>(record.type)]);
    std::string text = fmt::format("\n------- Line {} {} -------\n", number, record_type_name(record.type));
    for (const auto name : split(names, " ")) {
        std::string_view value = line.substr(0, line.find(' '));
        if (name == "StepName" && !record.name.empty()) value = record.name;
        if (name == "account" && !record.account.empty()) value = record.account;
        text += fmt::format("{:>12}: {}\n", name, line.empty() ? "(null)" : printable(value));
        line.remove_prefix(std::min(line.size(), value.size() + 1));
    }
    return text;
}

}  // namespace sextant::compat
