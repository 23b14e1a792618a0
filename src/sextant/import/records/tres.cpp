#include "sextant/import/records/tres.hpp"

#include <fmt/format.h>

#include "sextant/base/text/scanning.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/import/records/values.hpp"

namespace sextant::accounting {

void Tres::set(std::string_view name, double amount) {
    constexpr std::string_view typed = "gres/gpu:";
    if (name == "cpu") {
        if (amount < max_cpu_s) cpu = amount;
    } else if (name == "mem") {
        if (amount < max_amount) mem_bytes = amount;
    } else if (name == "node") {
        nodes = amount;
    } else if (name == "billing") {
        billing = amount;
    } else if (name == "energy") {
        energy = amount;
    } else if (name == "fs/disk") {
        if (amount < max_amount) disk_bytes = amount;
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
    } else if (name.starts_with("gres/")) {
        const std::string_view kind = name.substr(0, name.find(':'));
        shares_gpu |= amount > 0 && (kind == "gres/shard" || kind == "gres/mps");
    }
}

Maybe<std::int32_t> Tres::gpu_count() const {
    if (gpus) return narrow<std::int32_t>(gpus);
    return listed ? narrow<std::int32_t>(Maybe(typed_gpus.value_or(0))) : Maybe<std::int32_t>();
}

[[gnu::flatten, gnu::noinline]] bool parse_tres(std::string_view text, Tres& tres) {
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
        // Up to 23.11.6, --units scaled this percentage as if it were bytes, which leaves 0.00G.
        if (name == "gres/gpuutil" && amount && *amount < 1024 && value.back() > '9') continue;
        if (amount) tres.set(name, *amount);
        if (!amount && (name == "cpu" || name == "mem") && value != "INVALID") return false;
    }
    return true;
}

[[gnu::noinline]] const Tres* TresCache::parse(std::string_view text) {
    Slot& slot = slots_[hash_short(text) >> (64 - slot_bits)];
    if (!equal_short(slot.text, text)) {
        slot.text = text;
        if (!parse_tres(text, slot.tres.emplace())) slot.tres.reset();
    }
    return slot.tres ? &*slot.tres : nullptr;
}

void parse_gres(std::string_view text, Tres& tres) {
    for (std::string_view entry : split(text, ",")) {
        if (entry.starts_with("gres:") || entry.starts_with("gres/")) entry.remove_prefix(5);
        const auto parts = split(entry.substr(0, entry.find('(')), ":");
        tres.shares_gpu |= parts[0] == "shard" || parts[0] == "mps";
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
    run.billing.fill(narrow<std::uint32_t>(allocated.billing));
    // A job that got more than it asked for, such as whole nodes, is charged for what it got.
    if (!allocated.listed && run.cpus && run.cpus == narrow<std::int32_t>(requested.cpu))
        run.billing.fill(narrow<std::uint32_t>(requested.billing));
    take_size(run, requested);
    run.gpu_types.fill(pool.keep((allocated.listed ? allocated : requested).gpu_types));
    run.shares_gpu = allocated.shares_gpu || requested.shares_gpu;
    run.requested_cpus.fill(narrow<std::int32_t>(requested.cpu));
    run.cpus.fill(run.requested_cpus);
}

void take_usage(StepReading& step, const Tres& in, const Tres& out) {
    step.sampled_cpu_s = in.cpu;
    step.mem_total_bytes = in.mem_bytes;
    step.read_bytes = in.disk_bytes;
    step.written_bytes = out.disk_bytes;
    step.gpu_mem_bytes = in.gpu_mem_bytes;
    if (in.gpu_percent) step.gpu_busy = *in.gpu_percent / 100;
}

Tres total_of_tasks(const Tres& mean, const Tres& max, Maybe<std::int32_t> tasks) {
    Tres total;
    if (!tasks) return total;
    for (const auto amount :
         {&Tres::cpu, &Tres::mem_bytes, &Tres::disk_bytes, &Tres::gpu_percent, &Tres::gpu_mem_bytes}) {
        if (const Maybe<double> each = mean.*amount) total.*amount = *each * *tasks;
        if (*tasks == 1) (total.*amount).fill(max.*amount);
    }
    return total;
}

bool holds_mig_slice(std::string_view gpu_types) {
    const auto is_digit = [&](std::size_t at) {
        return at < gpu_types.size() && gpu_types[at] >= '0' && gpu_types[at] <= '9';
    };
    for (std::size_t at = gpu_types.find("g.", 1); at != std::string_view::npos;
         at = gpu_types.find("g.", at + 1)) {
        if (is_digit(at - 1) && is_digit(at + 2)) return true;
    }
    return false;
}

}  // namespace sextant::accounting
