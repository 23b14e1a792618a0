#include "sextant/query/script_request.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "sextant/base/text/strings.hpp"
#include "sextant/model/batch_script.hpp"

namespace sextant::query {
namespace {

using batch::Option;
using batch::Script;

/// From "2", "a100:2" or a list of them. With a `kind`, only its items count: "gpu:a100:2", "gres/gpu=2".
std::optional<double> gpus_in(const Option* option, std::string_view kind = {}) {
    std::optional<double> total;
    if (option == nullptr) return total;
    for (std::string_view item : split(option->value, ",")) {
        if (item.starts_with("gres/") || item.starts_with("gres:")) item.remove_prefix(5);
        if (!kind.empty() && item.substr(0, item.find_first_of(":=")) != kind) continue;
        const auto count = parse_integer(item.substr(item.find_last_of(":=") + 1));
        total = total.value_or(0) + static_cast<double>(count.value_or(1));
    }
    return total;
}

void read_cpu_request(const Script& script, ScriptRequest& request) {
    const auto has = [&](std::string_view name) { return script.find(name) != nullptr; };
    analysis::Asked& asked = request.asked;
    const auto per_node =
        std::max(option_count(script, "ntasks-per-node"), option_count(script, "tasks-per-node"));
    const auto nodes = option_count(script, "nodes");
    const double tasks = option_count(script, "ntasks").value_or(per_node.value_or(1) * nodes.value_or(1));
    const bool tasks_follow_hardware =
        has("ntasks-per-gpu") || has("ntasks-per-socket") || has("ntasks-per-core");
    request.one_task = tasks == 1 && !tasks_follow_hardware;
    const bool nodes_are_fixed = request.one_task || nodes || per_node;
    if (nodes_are_fixed && !tasks_follow_hardware)
        asked.nodes = std::max(1.0, nodes.value_or(std::ceil(tasks / std::max(1.0, per_node.value_or(1)))));
    request.tasks_on_node = std::max(1.0, std::ceil(tasks / asked.nodes));
    const auto per_task = option_count(script, "cpus-per-task");
    const bool counts_cpus = !request.one_task || has("cpus-per-task");
    if (counts_cpus && !tasks_follow_hardware && !has("cpus-per-gpu") && !has("exclusive"))
        asked.cpus = std::max(1.0, tasks * per_task.value_or(1));
    asked.may_lower_cpus =
        request.one_task && per_task && !has("exclusive") && script.find("cpus-per-task")->fixed_by.empty();
}

double gpus_on_node(const Script& script, const ScriptRequest& request, const accounting::Run& latest) {
    if (const auto gpus = gpus_in(script.find("gres"), "gpu")) return *gpus;
    if (const auto gpus = gpus_in(script.find("gpus-per-node"))) return *gpus;
    if (const auto gpus = gpus_in(script.find("gpus")))
        return std::max(1.0, std::floor(*gpus / request.asked.nodes));
    if (const auto gpus =
            std::max(gpus_in(script.find("gpus-per-task")), gpus_in(script.find("tres-per-task"), "gpu")))
        return *gpus * request.tasks_on_node;
    return static_cast<double>(latest.gpus.value_or(0)) / std::max(1, latest.nodes.value_or(1));
}

void read_time_request(const Script& script, ScriptRequest& request) {
    const Option* option = script.find("time");
    if (script.place_for("time") == nullptr)
        request.keep_time = "the script has no directive to put it after";
    if (option == nullptr) return;
    analysis::Asked& asked = request.asked;
    asked.time_s = option->amount;
    request.keep_time = asked.time_s ? option->fixed_by : "its value is not a time";
    if (!asked.time_s) asked.may_lower_cpus = false;
    if (asked.time_s == 0.0) asked.time_s.reset();
}

/// For many tasks --mem is not added: Slurm may pack them otherwise, and each srun would take all of it.
void read_memory_request(const Script& script, ScriptRequest& request) {
    analysis::Asked& asked = request.asked;
    std::string& name = request.memory_option;
    name = request.one_task ? "mem" : "mem-per-cpu";
    for (const Option& option : script.options) {
        const bool is_virtual = option.name.starts_with("virtual-");
        const std::string_view kind =
            std::string_view(option.name).substr(is_virtual ? option.name.find('-') + 1 : 0);
        if (kind != "mem" && kind != "mem-per-cpu" && kind != "mem-per-gpu") continue;
        if (is_virtual == request.limits_address_space) {
            name = kind;
        } else if (kind == "mem-per-cpu") {
            asked.may_lower_cpus = false;  // It would shrink with them.
        }
    }
    if (name == "mem-per-cpu") request.memory_units = asked.cpus.value_or(0) / asked.nodes;
    if (name == "mem-per-gpu") request.memory_units = request.gpus_on_node;
    if (const Option* option = script.find(request.memory_name())) {
        const auto bytes = option->amount;
        request.keep_memory = bytes ? option->fixed_by : "its value is not a size with a known unit";
        if (bytes == 0.0) request.keep_memory = "the script takes all the memory of its nodes";
        asked.mem_bytes = bytes.value_or(0) * request.memory_units;
    } else if (script.find("exclusive") != nullptr) {
        request.keep_memory = "the script takes whole nodes";
    } else if (script.place_for(request.memory_name()) == nullptr) {
        const bool has_virtual =
            script.find("virtual-mem") != nullptr || script.find("virtual-mem-per-cpu") != nullptr;
        request.keep_memory = has_virtual ? "a limit on address space is never sized from resident memory"
                                          : "the script does not ask for it in a way that is known";
        asked.may_lower_cpus = false;  // The site's default may go with them.
    }
    if (request.memory_units <= 0)
        request.keep_memory = "the records do not say how many CPUs or GPUs it is for";
    if (!request.keep_memory.empty() && name == "mem-per-cpu") asked.may_lower_cpus = false;
}

}  // namespace

ScriptRequest request_of(const Script& script, const accounting::Run& latest) {
    ScriptRequest request{analysis::asked_by(latest, analysis::need_of(latest))};
    read_cpu_request(script, request);
    request.gpus_on_node = gpus_on_node(script, request, latest);
    read_time_request(script, request);
    request.limits_address_space = latest.has_virtual_limit();
    read_memory_request(script, request);
    if (script.counts_chunks && request.asked.nodes != latest.nodes.value_or(0)) {
        request.keep_memory = "its chunks did not each have a node of their own";
        request.asked.mem_bytes = analysis::need_of(latest).memory.limit;
    }
    return request;
}

}  // namespace sextant::query
