#include "sextant/import/records/tres.hpp"

#include <fmt/format.h>

#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {

void Tres::set(std::string_view name, double amount) {
    constexpr std::string_view typed = "gres/gpu:";
    if (name == "cpu") {
        cpu = amount;
    } else if (name == "mem") {
        mem_bytes = amount;
    } else if (name == "node") {
        nodes = amount;
    } else if (name == "energy") {
        energy = amount;
    } else if (name == "fs/disk") {
        disk_bytes = amount;
    } else if (name == "gres/gpu") {
        gpus = amount;
    } else if (name == "gres/gpuutil") {
        gpu_percent = amount;
    } else if (name == "gres/gpumem") {
        gpu_mem_bytes = amount;
    } else if (name.starts_with(typed)) {
        typed_gpus.add(amount);
        if (!gpu_types.empty()) gpu_types += ',';
        gpu_types +=
            fmt::format("{}={}", name.substr(typed.size()), narrow<std::int32_t>(Maybe(amount)).value_or(0));
    }
}

Maybe<std::int32_t> Tres::gpu_count() const {
    if (gpus) return narrow<std::int32_t>(gpus);
    return listed ? narrow<std::int32_t>(Maybe(typed_gpus.value_or(0))) : Maybe<std::int32_t>();
}

[[gnu::flatten]] bool parse_tres(std::string_view text, Tres& tres) {
    tres.listed = !text.ends_with('+');
    if (!tres.listed) text = text.substr(0, text.rfind(',') + 1);
    std::string_view first_name;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::size_t start = at;
        while (at < text.size() && text[at] != '=' && text[at] != ',') ++at;
        if (at == text.size() || text[at] != '=') return false;
        const std::string_view name = text.substr(start, at - start);
        const std::size_t value_start = ++at;
        while (at < text.size() && text[at] != ',') ++at;
        const std::string_view value = text.substr(value_start, at - value_start);
        // A name that comes again starts the next column of a comma-separated dump.
        if (name == first_name) return false;
        if (start == 0) first_name = name;

        Maybe<double> amount = parse_scaled(value);
        if (!amount) amount = parse_duration(value);
        if (amount) tres.set(name, *amount);
        if (!amount && (name == "cpu" || name == "mem") && value != "INVALID") return false;
    }
    return true;
}

void parse_gres(std::string_view text, Tres& tres) {
    for (std::string_view entry : split(text, ",")) {
        if (entry.starts_with("gres:") || entry.starts_with("gres/")) entry.remove_prefix(5);
        const auto parts = split(entry.substr(0, entry.find('(')), ":");
        if (parts[0] != "gpu") continue;
        const Maybe<double> count = parse_scaled(parts.back());
        tres.gpus.add(count.value_or(1));
        if (parts.size() > (count ? 2U : 1U))
            tres.set(fmt::format("gres/gpu:{}", parts[1]), count.value_or(1));
    }
}

void take_size(Record& record, const Tres& tres) {
    record.cpus.fill(narrow<std::int32_t>(tres.cpu));
    record.nodes.fill(narrow<std::int32_t>(tres.nodes));
    record.gpus.fill(tres.gpu_count());
    if (tres.mem_bytes.value_or(0) > 0) record.mem_alloc_bytes.fill(tres.mem_bytes);
}

void take_resources(Run& run, const Tres& allocated, const Tres& requested, TextPool& pool) {
    take_size(run, allocated);
    take_size(run, requested);
    run.gpu_types.fill(pool.keep((allocated.listed ? allocated : requested).gpu_types));
    run.requested_cpus.fill(narrow<std::int32_t>(requested.cpu));
    run.cpus.fill(run.requested_cpus);
}

void take_usage(Step& step, const Tres& in, const Tres& out) {
    if (step.cpu_s.value_or(0) == 0 && in.cpu) step.cpu_s = in.cpu;
    step.mem_total_bytes = in.mem_bytes;
    step.read_bytes = in.disk_bytes;
    step.written_bytes = out.disk_bytes;
    step.gpu_mem_bytes = in.gpu_mem_bytes;
    if (in.gpu_percent) step.gpu_busy = *in.gpu_percent / 100;
}

}  // namespace sextant::accounting
