#include "sextant/model/job.hpp"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/model/scheduler.hpp"

namespace sextant::accounting {
namespace {

struct StateSpelling {
    std::string_view name;
    std::string_view code;
};

constexpr std::array<StateSpelling, 16> state_spellings{{
    {"PENDING", "PD"},
    {"RUNNING", "R"},
    {"SUSPENDED", "S"},
    {"COMPLETED", "CD"},
    {"CANCELLED", "CA"},
    {"FAILED", "F"},
    {"TIMEOUT", "TO"},
    {"NODE_FAIL", "NF"},
    {"PREEMPTED", "PR"},
    {"BOOT_FAIL", "BF"},
    {"DEADLINE", "DL"},
    {"OUT_OF_MEMORY", "OOM"},
    {"REQUEUED", "RQ"},
    {"RESIZING", "RS"},
    {"REVOKED", "RV"},
    {},
}};

}  // namespace

std::string_view state_name(State state) {
    return state_spellings.at(static_cast<std::size_t>(state)).name;
}

std::optional<State> state_named(std::string_view name) {
    if (name.empty()) return std::nullopt;
    for (std::size_t index = 0; index < state_spellings.size(); ++index) {
        if (name == state_spellings[index].name) return static_cast<State>(index);
    }
    for (std::size_t index = 0; index < state_spellings.size(); ++index) {
        const auto& [full, code] = state_spellings[index];
        if (equal_ignoring_case(name, full) || equal_ignoring_case(name, code))
            return static_cast<State>(index);
    }
    return std::nullopt;
}

std::string_view source_name(MemorySource source) {
    constexpr auto names = std::to_array<std::string_view>({"", "max_rss", "max_rss_x_tasks", "tres_usage",
                                                            "jobstats", "profile", "limit", "workflow",
                                                            "recording", "largest_process", "node_peaks"});
    return names.at(static_cast<std::size_t>(source));
}

MemoryPeak peak_of(const Step& step) {
    if (step.mem_total_bytes.value_or(0) > 0) return {step.mem_total_bytes, MemorySource::step_total};
    if (step.max_rss.value.value_or(0) <= 0) return {};
    if (step.tasks.value_or(0) <= 0) return {step.max_rss.value, MemorySource::max_rss};
    return {*step.max_rss.value * *step.tasks, MemorySource::max_rss_times_tasks};
}

std::string compress_tasks(const std::vector<std::uint32_t>& tasks) {
    std::string text;
    for (std::size_t first = 0; first < tasks.size();) {
        std::size_t last = first;
        while (last + 1 < tasks.size() && tasks[last + 1] - tasks[last] <= 1) ++last;
        if (first > 0) text += ',';
        text += std::to_string(tasks[first]);
        if (tasks[last] > tasks[first]) text.append("-").append(std::to_string(tasks[last]));
        first = last + 1;
    }
    return text;
}

void Submission::fill(const Submission& other) {
    for (const auto text : {&Submission::work_dir, &Submission::command, &Submission::std_out,
                            &Submission::std_err, &Submission::reason, &Submission::dependency}) {
        (this->*text).fill(other.*text);
    }
    expected_start.fill(other.expected_start);
}

void OwnRequest::fill(const OwnRequest& other) {
    text.fill(other.text);
    if (!virtual_peak_bytes) virtual_peak_may_be_resident = other.virtual_peak_may_be_resident;
    for (const auto amount :
         {&OwnRequest::memory_parts, &OwnRequest::virtual_limit_bytes, &OwnRequest::virtual_peak_bytes})
        (this->*amount).fill(other.*amount);
}

std::span<const Step> Run::steps() const {
    return detail ? std::span<const Step>(detail->steps) : std::span<const Step>();
}

std::span<const NodeStats> Run::jobstats() const {
    return detail ? std::span<const NodeStats>(detail->jobstats) : std::span<const NodeStats>();
}

RunDetail& Run::details() {
    if (!detail) detail = std::make_unique<RunDetail>();
    return *detail;
}

std::string Run::id_text() const {
    switch (id.kind) {
        case JobId::Kind::array_task:
            return fmt::format(fmt::runtime(scheduler_of(*this).task_id), id.number, id.index);
        case JobId::Kind::het_part:
            return fmt::format("{}+{}", id.number, id.index);
        case JobId::Kind::array_range:
            return fmt::format("{}_[{}]", id.number, detail ? detail->array_tasks.view() : "");
        case JobId::Kind::plain:
            break;
    }
    if (detail && !detail->recording_id.empty()) return std::string(detail->recording_id.view());
    return std::to_string(id.number);
}

std::optional<HostList> host_list_of(const Record& record) {
    if (record.node_list.view().ends_with('+')) return std::nullopt;
    try {
        HostList hosts(record.node_list.view());
        if (record.nodes && std::cmp_not_equal(hosts.size(), *record.nodes)) return std::nullopt;
        return hosts;
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::vector<std::string> hosts_of(const Record& record) {
    const std::optional<HostList> hosts = host_list_of(record);
    return hosts ? hosts->expand() : std::vector<std::string>();
}

std::vector<GpuCount> gpus_by_type(const Run& run) {
    std::vector<GpuCount> counts;
    std::int64_t untyped = run.gpus.value_or(0);
    for (const std::string_view entry : split(run.gpu_types.view(), ",")) {
        const std::size_t equals = entry.rfind('=');
        if (equals == std::string_view::npos) continue;
        const std::int64_t count = std::min(parse_integer(entry.substr(equals + 1)).value_or(0), untyped);
        if (count <= 0) continue;
        counts.push_back({entry.substr(0, equals), static_cast<std::int32_t>(count)});
        untyped -= count;
    }
    if (untyped > 0) counts.push_back({{}, static_cast<std::int32_t>(untyped)});
    return counts;
}

}  // namespace sextant::accounting
