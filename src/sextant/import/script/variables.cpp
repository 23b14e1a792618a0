#include "sextant/import/script/variables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::batch {

ShellValue& ShellValue::operator+=(const ShellValue& more) {
    text += more.text;
    follows |= more.follows;
    return *this;
}

ShellValue either(const ShellValue& first, const ShellValue& second) {
    if (first.text.empty() || second.text.empty()) return first.text.empty() ? second : first;
    const auto number_and_unit = [](std::string_view text) {
        const std::size_t digits = std::min(text.find_first_not_of("-0123456789."), text.size());
        return std::pair(parse_real(text.substr(0, digits)), text.substr(digits));
    };
    const auto [one, one_unit] = number_and_unit(first.text);
    const auto [other, other_unit] = number_and_unit(second.text);
    const bool comparable = first.text == second.text || (one && other && one_unit == other_unit);
    return {comparable ? (one < other ? second : first).text : ShellValue::unknown().text,
            first.follows | second.follows};
}

ShellVariables::ShellVariables(const Allocation& allocation) {
    const auto give = [&](std::initializer_list<const char*> names, double amount,
                          std::optional<Resource> resource = {}) {
        ShellValue value{fmt::format("{:.0f}", std::floor(amount))};
        if (resource) value.follows.set(static_cast<std::size_t>(*resource));
        for (const char* name : names) values_[name] = value;
    };
    // The clock stands at 0, where the job starts.
    give({"EPOCHSECONDS", "SECONDS"}, 0);
    if (!allocation.cpu_variables.empty()) {
        for (const char* name : allocation.cpu_variables) give({name}, allocation.cpus, Resource::cpus);
        return;
    }
    give({"SLURM_CPUS_PER_TASK"}, allocation.cpus / allocation.tasks, Resource::cpus);
    give({"SLURM_CPUS_ON_NODE", "SLURM_JOB_CPUS_PER_NODE"}, allocation.cpus, Resource::cpus);
    give({"SLURM_NTASKS", "SLURM_NPROCS"}, allocation.tasks * allocation.nodes);
    give({"SLURM_NTASKS_PER_NODE", "SLURM_TASKS_PER_NODE"}, allocation.tasks);
    give({"SLURM_NNODES", "SLURM_JOB_NUM_NODES"}, allocation.nodes);
    if (allocation.gpus > 0) give({"SLURM_GPUS_ON_NODE"}, allocation.gpus);

    // Only the variable of the option that the job used is set.
    for (const char* name : {"SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_GPU"}) values_[name];
    const double mebibytes = allocation.memory_bytes / mib;
    if (allocation.memory_option == "mem-per-cpu") {
        give({"SLURM_MEM_PER_CPU"}, std::ceil(mebibytes / allocation.cpus), Resource::memory);
    } else if (allocation.memory_option == "mem-per-gpu") {
        give({"SLURM_MEM_PER_GPU"}, mebibytes / std::max(1.0, allocation.gpus), Resource::memory);
    } else {
        give({"SLURM_MEM_PER_NODE"}, mebibytes, Resource::memory);
    }

    give({"SLURM_JOB_START_TIME"}, 0);
    give({"SLURM_JOB_END_TIME"}, allocation.time_s, Resource::time);
}

const ShellValue* ShellVariables::find(std::string_view name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? nullptr : &found->second;
}

ShellValue ShellVariables::get(std::string_view name) const {
    const ShellValue* value = find(name);
    return value == nullptr ? ShellValue::unknown() : *value;
}

void ShellVariables::set(std::string_view name, ShellValue value, bool certain) {
    ShellValue& held = values_[std::string(name)];
    held = certain ? std::move(value) : either(held, value);
}

}  // namespace sextant::batch
