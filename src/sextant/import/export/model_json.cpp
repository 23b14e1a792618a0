#include "sextant/import/export/model_json.hpp"

#include <concepts>
#include <type_traits>

#include "sextant/import/export/stacks_json.hpp"

namespace sextant::exports {
namespace {

template <typename Given, typename Plain>
concept Is = std::same_as<const Given, const Plain>;

// Stored exports depend on each key, which is mostly the member's name, and on the numbers of enumerations.
#define SEXTANT_STORED(member) visit(#member, of.member)
void each_member(Is<profile::Period> auto& of, auto visit) {
    SEXTANT_STORED(from);
    SEXTANT_STORED(to);
}
void each_member(Is<profile::RecordedStep> auto& of, auto visit) {
    SEXTANT_STORED(id);
    SEXTANT_STORED(command);
    SEXTANT_STORED(period);
    visit("closure", of.state);
    SEXTANT_STORED(exit_code);
    SEXTANT_STORED(signal);
    SEXTANT_STORED(node_count);
    SEXTANT_STORED(tasks);
    SEXTANT_STORED(cpus);
}
void each_member(Is<profile::RecordedCommand> auto& of, auto visit) {
    SEXTANT_STORED(command);
    SEXTANT_STORED(step);
    SEXTANT_STORED(node);
    SEXTANT_STORED(exit_code);
    SEXTANT_STORED(signal);
    SEXTANT_STORED(period);
}
void each_member(Is<profile::Crowding> auto& of, auto visit) {
    SEXTANT_STORED(seconds);
    SEXTANT_STORED(threads);
    SEXTANT_STORED(cpu_count);
    SEXTANT_STORED(cpu_list);
}
void each_member(Is<profile::RecordedNode> auto& of, auto visit) {
    SEXTANT_STORED(name);
    SEXTANT_STORED(period);
    visit("closure", of.state);
    SEXTANT_STORED(cpus);
    SEXTANT_STORED(cpu_s);
    SEXTANT_STORED(queued_s);
    SEXTANT_STORED(system_s);
    SEXTANT_STORED(blocked_s);
    SEXTANT_STORED(crowding);
    SEXTANT_STORED(requested_bytes);
    SEXTANT_STORED(cgroup_limit_bytes);
    SEXTANT_STORED(cgroup_peak_bytes);
    SEXTANT_STORED(killed_for_memory);
}
void each_member(Is<profile::RecordedRank> auto& of, auto visit) {
    SEXTANT_STORED(step);
    SEXTANT_STORED(node);
    SEXTANT_STORED(rank);
    SEXTANT_STORED(launch);
    SEXTANT_STORED(period);
    SEXTANT_STORED(cpu_s);
    SEXTANT_STORED(useful_cpu_s);
    SEXTANT_STORED(mpi_share);
    SEXTANT_STORED(queued_s);
}
void each_member(Is<profile::RecordedThread> auto& of, auto visit) {
    SEXTANT_STORED(id);
    SEXTANT_STORED(useful_cpu_s);
    SEXTANT_STORED(waiting_cpu_s);
}
void each_member(Is<profile::ThreadTeam> auto& of, auto visit) {
    SEXTANT_STORED(step);
    SEXTANT_STORED(node);
    SEXTANT_STORED(rank);
    SEXTANT_STORED(command);
    SEXTANT_STORED(period);
    SEXTANT_STORED(threads);
}
void each_member(Is<profile::RecordedProgram> auto& of, auto visit) {
    SEXTANT_STORED(command);
    SEXTANT_STORED(count);
    SEXTANT_STORED(cpu_s);
    SEXTANT_STORED(mem_peak_bytes);
    SEXTANT_STORED(running);
    SEXTANT_STORED(mem_bytes);
    SEXTANT_STORED(periods);
}
void each_member(Is<profile::Refusal> auto& of, auto visit) {
    SEXTANT_STORED(source);
    SEXTANT_STORED(reason);
}
void each_member(Is<profile::RecordedJob> auto& of, auto visit) {
    SEXTANT_STORED(id);
    SEXTANT_STORED(name);
    SEXTANT_STORED(user);
    SEXTANT_STORED(cluster);
    SEXTANT_STORED(node_list);
    SEXTANT_STORED(array_id);
    SEXTANT_STORED(array_task);
    SEXTANT_STORED(node_count);
    SEXTANT_STORED(gpus);
    SEXTANT_STORED(start);
    SEXTANT_STORED(deadline);
    SEXTANT_STORED(enforces_summed_rss);
    SEXTANT_STORED(task_count);
    SEXTANT_STORED(run_id);
    SEXTANT_STORED(scheduler);
}
void each_member(Is<profile::StackOwner> auto& of, auto visit) {
    SEXTANT_STORED(step);
    SEXTANT_STORED(node);
    SEXTANT_STORED(rank);
    SEXTANT_STORED(launch);
}
void each_member(Is<profile::CodeSite> auto& of, auto visit) {
    SEXTANT_STORED(program);
    SEXTANT_STORED(function);
    SEXTANT_STORED(file);
    SEXTANT_STORED(line);
    SEXTANT_STORED(library);
    SEXTANT_STORED(call);
    SEXTANT_STORED(is_own);
}
void each_member(Is<profile::RecordedWait> auto& of, auto visit) {
    SEXTANT_STORED(owner);
    SEXTANT_STORED(pid);
    SEXTANT_STORED(tid);
    SEXTANT_STORED(site);
    SEXTANT_STORED(on);
    SEXTANT_STORED(medium);
    SEXTANT_STORED(path);
    SEXTANT_STORED(variable);
    SEXTANT_STORED(holder_pid);
    SEXTANT_STORED(holder_tid);
    SEXTANT_STORED(holder_name);
    SEXTANT_STORED(period);
    SEXTANT_STORED(wait_s);
    SEXTANT_STORED(is_unbroken);
}
void each_member(Is<profile::GilContention> auto& of, auto visit) {
    SEXTANT_STORED(owner);
    SEXTANT_STORED(program);
    SEXTANT_STORED(period);
    SEXTANT_STORED(contended_s);
    SEXTANT_STORED(waiting_s);
    SEXTANT_STORED(threads);
}
void each_member(Is<profile::CallSite> auto& of, auto visit) {
    SEXTANT_STORED(site);
    SEXTANT_STORED(call);
    SEXTANT_STORED(path);
    SEXTANT_STORED(bytes);
    SEXTANT_STORED(error);
    SEXTANT_STORED(samples);
}
void each_member(Is<profile::CallStorm> auto& of, auto visit) {
    SEXTANT_STORED(kind);
    SEXTANT_STORED(period);
    SEXTANT_STORED(samples);
    SEXTANT_STORED(kernel_s);
    SEXTANT_STORED(per_s);
    SEXTANT_STORED(sites);
}
void each_member(Is<profile::GrowthSite> auto& of, auto visit) {
    SEXTANT_STORED(site);
    SEXTANT_STORED(bytes);
    SEXTANT_STORED(samples);
}
void each_member(Is<profile::TracedGrowth> auto& of, auto visit) {
    SEXTANT_STORED(owner);
    SEXTANT_STORED(grown_bytes);
    SEXTANT_STORED(sites);
}
void each_member(Is<profile::RecordedFile> auto& of, auto visit) {
    SEXTANT_STORED(path);
    SEXTANT_STORED(read_bytes);
    SEXTANT_STORED(write_bytes);
    SEXTANT_STORED(progress);
    SEXTANT_STORED(period);
    SEXTANT_STORED(left_s);
}
void each_member(Is<profile::Recording> auto& of, auto visit) {
    SEXTANT_STORED(job);
    SEXTANT_STORED(period);
    visit("closure", of.state);
    SEXTANT_STORED(steps);
    SEXTANT_STORED(nodes);
    SEXTANT_STORED(ranks);
    SEXTANT_STORED(programs);
    SEXTANT_STORED(teams);
    SEXTANT_STORED(refusals);
    visit("shortfalls", of.missing_parts);
    SEXTANT_STORED(caveats);
    SEXTANT_STORED(gpu_use_unknown_until);
    SEXTANT_STORED(shared_gpu);
    SEXTANT_STORED(counts_shared_pages_again);
    SEXTANT_STORED(commands);
    SEXTANT_STORED(cpu_stacks);
    SEXTANT_STORED(waits);
    SEXTANT_STORED(gil);
    SEXTANT_STORED(storms);
    SEXTANT_STORED(growth);
    SEXTANT_STORED(files);
}
void each_member(Is<accounting::Measured::Total> auto& of, auto visit) {
    SEXTANT_STORED(value);
    SEXTANT_STORED(partial);
}
void each_member(Is<accounting::Measured::Memory> auto& of, auto visit) {
    SEXTANT_STORED(bytes);
    SEXTANT_STORED(node_at_least_bytes);
    SEXTANT_STORED(node_at_most_bytes);
    SEXTANT_STORED(node);
    SEXTANT_STORED(samples);
    SEXTANT_STORED(recorded);
    SEXTANT_STORED(counts_shared_pages_again);
}
void each_member(Is<accounting::Measured::Failure> auto& of, auto visit) {
    SEXTANT_STORED(command);
    SEXTANT_STORED(exit_code);
    SEXTANT_STORED(signal);
    SEXTANT_STORED(at_s);
}
void each_member(Is<accounting::Measured> auto& of, auto visit) {
    SEXTANT_STORED(elapsed_s);
    SEXTANT_STORED(cpu_s);
    SEXTANT_STORED(energy_j);
    SEXTANT_STORED(read_bytes);
    SEXTANT_STORED(written_bytes);
    SEXTANT_STORED(busy_gpus);
    SEXTANT_STORED(memory);
    SEXTANT_STORED(failure);
    SEXTANT_STORED(queued_share);
    SEXTANT_STORED(input_left_s);
    SEXTANT_STORED(most_ranks);
    SEXTANT_STORED(is_recording);
    SEXTANT_STORED(has_gaps);
    SEXTANT_STORED(ran_jvm);
    SEXTANT_STORED(hung);
}
#undef SEXTANT_STORED

template <typename Value>
void write_member(table::JsonBuilder& json, const Value& value) {
    if constexpr (std::is_same_v<Value, StepId>) {
        json.value(value.name());
    } else if constexpr (std::is_same_v<Value, std::shared_ptr<const profile::Stacks>>) {
        value ? write_stacks(json, *value) : void(json.value({}));
    } else if constexpr (std::is_enum_v<Value>) {
        json.value(static_cast<int>(value));
    } else if constexpr (requires { value.has_value(); }) {
        value ? write_member(json, *value) : void(json.value({}));
    } else if constexpr (std::is_convertible_v<Value, table::Cell>) {
        json.value(value);
    } else if constexpr (requires { value.begin(); }) {
        json.begin_array();
        for (const auto& item : value) write_member(json, item);
        json.end_array();
    } else {
        json.begin_object();
        each_member(value,
                    [&](const char* name, const auto& member) { write_member(json.key(name), member); });
        json.end_object();
    }
}

template <typename Value>
void read_member(const StoredJson& json, Value& value) {
    if (json.is_absent()) return;
    if constexpr (std::is_same_v<Value, StepId>) {
        const auto step = StepId::parse(json.text());
        if (!step) throw Error("a step of the stored recording is damaged");
        value = *step;
    } else if constexpr (std::is_same_v<Value, std::shared_ptr<const profile::Stacks>>) {
        value = stored_stacks(json);
    } else if constexpr (std::is_same_v<Value, std::string>) {
        value = json.text();
    } else if constexpr (std::is_floating_point_v<Value>) {
        value = json.real().value_or(0);
    } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
        const auto number = json.integer();
        if (!number) throw Error("a number of the stored recording is damaged");
        value = static_cast<Value>(*number);
    } else if constexpr (requires { value.has_value(); }) {
        read_member(json, value.emplace());
    } else if constexpr (requires { value.begin(); }) {
        for (const StoredJson& item : json.items()) read_member(item, value.emplace_back());
    } else {
        each_member(value, [&](const char* name, auto& member) { read_member(json[name], member); });
    }
}

}  // namespace

void write_recording(table::JsonBuilder& json, const profile::Recording& recording) {
    write_member(json, recording);
}

profile::Recording stored_recording(const StoredJson& json) {
    profile::Recording recording;
    read_member(json, recording);
    return recording;
}

std::string measured_text(const accounting::Measured* measured) {
    if (measured == nullptr) return {};
    table::JsonBuilder json(Zone::utc(), /*indented=*/false);
    write_member(json, *measured);
    return json.finish();
}

std::shared_ptr<const accounting::Measured> parse_measured_text(std::string_view text) {
    thread_local StoredJson::Parser parser;
    auto measured = std::make_shared<accounting::Measured>();
    read_member(StoredJson::parse(parser, text, "measured"), *measured);
    return measured;
}

}  // namespace sextant::exports
