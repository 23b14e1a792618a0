#include "sextant/store/export/shard.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <optional>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"

namespace sextant::store {
namespace {

Shard checked_shard(std::int64_t index, std::int64_t count) {
    if (count < 1 || count > Shard::most) {
        throw UsageError(fmt::format("--shard: {} shards; there may be 1 to {}", count, Shard::most));
    }
    if (index < 0 || index >= count) {
        throw UsageError(
            fmt::format("--shard: no shard {}/{}; they count from 0 to {}", index, count, count - 1));
    }
    return {static_cast<std::uint32_t>(index), static_cast<std::uint32_t>(count)};
}

std::optional<std::int64_t> slurm_number(const char* name) {
    const char* text = std::getenv(name);
    if (text == nullptr) return std::nullopt;
    const auto number = parse_integer(text);
    if (!number || *number < 0 || *number > UINT32_MAX) {
        throw UsageError(fmt::format("--shard auto: {} is '{}', not a count", name, text));
    }
    return number;
}

std::optional<Shard> place_in_step() {
    // A batch script is told of all its job's tasks, but is itself the only one that runs.
    const char* environment = std::getenv("ENVIRONMENT");
    const bool batch = environment != nullptr && std::string_view(environment) == "BATCH";
    if (batch && std::getenv("SLURM_STEP_ID") == nullptr) return Shard{};

    const auto rank = slurm_number("SLURM_PROCID");
    auto tasks = slurm_number("SLURM_STEP_NUM_TASKS");
    if (!tasks) tasks = slurm_number("SLURM_NTASKS");
    return rank && tasks ? std::optional(checked_shard(*rank, *tasks)) : std::nullopt;
}

std::optional<Shard> place_in_array() {
    const auto task = slurm_number("SLURM_ARRAY_TASK_ID");
    if (!task) return std::nullopt;
    const auto count = slurm_number("SLURM_ARRAY_TASK_COUNT");
    const auto last = slurm_number("SLURM_ARRAY_TASK_MAX");
    const std::int64_t first = slurm_number("SLURM_ARRAY_TASK_MIN").value_or(0);
    const std::int64_t step = slurm_number("SLURM_ARRAY_TASK_STEP").value_or(1);
    if (!count || step == 0 || (*task - first) % step != 0 ||
        (last && (*last - first) / step + 1 != *count)) {
        throw UsageError(
            "--shard auto: cannot tell this task's place in its job array\n"
            "  Use evenly spaced tasks (--array=0-63), or give --shard I/N.");
    }
    return checked_shard((*task - first) / step, *count);
}

Shard shard_from_site() {
    const auto in_array = place_in_array();
    const auto in_step = place_in_step();
    if (!in_array && !in_step) {
        throw UsageError(
            "--shard auto: this is not a task of srun or of a job array\n"
            "  Start it with srun, or give --shard I/N.");
    }
    const Shard outer = in_array.value_or(Shard{});
    const Shard inner = in_step.value_or(Shard{});
    return checked_shard(std::int64_t{outer.index} * inner.count + inner.index,
                         std::int64_t{outer.count} * inner.count);
}

}  // namespace

Position position_of(std::uint32_t job_number, std::uint32_t array_index) {
    constexpr std::uint32_t golden_ratio = 0x9e3779b9;  // Fibonacci hashing.
    return (job_number + array_index) * golden_ratio;
}

Shard Shard::parse(std::string_view text) {
    if (text == "auto") return shard_from_site();
    const auto pieces = split(text, "/");
    const auto index = parse_integer(pieces.front());
    const auto count = parse_integer(pieces.back());
    if (pieces.size() != 2 || !index || !count) {
        throw UsageError(fmt::format("--shard: '{}' is neither auto nor I/N, such as 0/4", text));
    }
    return checked_shard(*index, *count);
}

}  // namespace sextant::store
