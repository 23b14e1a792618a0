#include "sextant/analysis/causes/remedy.hpp"

#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/model/scheduler.hpp"

namespace sextant::analysis {
namespace {

/// As in "Unable to allocate 74.5 GiB", "vector of size 37.3 Gb" and "of 8000000 bytes failed".
std::optional<double> size_named_in(std::string_view words) {
    const std::vector<std::string_view> all = split(words, " ");
    for (std::size_t index = 0; index + 1 < all.size(); ++index) {
        const auto number = parse_real(all[index]);
        const std::string unit = to_lower(all[index + 1].substr(0, all[index + 1].find_first_of(".,:)")));
        if (!number || unit.empty()) continue;
        if (unit == "bytes") return number;
        const std::size_t power = std::string_view("kmgtpe").find(unit.front());
        if (power != std::string_view::npos && (unit.substr(1) == "b" || unit.substr(1) == "ib"))
            return *number * std::pow(kib, static_cast<double>(power + 1));
    }
    return std::nullopt;
}

/// Samples never show an allocation that was refused.
std::string remedy_for_size(double bytes, const MemoryNeed& memory) {
    constexpr double largest_node_bytes = 2048 * gib;
    if (bytes > largest_node_bytes) {
        return fmt::format(
            "It wanted {} at once, which hardly any node has. Check how that size comes about.",
            format_bytes(bytes));
    }
    if (!memory.limit || bytes + memory.peak.value_or(0) < *memory.limit) return {};
    return fmt::format(
        "It wanted {} at once, and the job has {}. If that size is right, work in pieces or ask for enough "
        "to hold it.",
        format_bytes(bytes), format_bytes(*memory.limit));
}

}  // namespace

bool is_at_limit(const MemoryNeed& memory) {
    return memory.limit && memory.peak >= at_limit_ratio * *memory.limit;
}

std::string memory_was_spare(const MemoryNeed& memory) {
    constexpr double spare_below = 0.5;
    if (!memory.limit || !memory.peak || memory.samples < 1 || *memory.peak >= spare_below * *memory.limit)
        return {};
    return fmt::format("Its memory peaked at only {} of {}.", format_bytes(*memory.peak),
                       format_bytes(*memory.limit));
}

std::string remedy_for(const accounting::Run& run, const ChosenError& chosen, std::string_view words,
                       const MemoryNeed& memory) {
    const Cause& cause = *chosen.error.cause;
    if (cause.remedy_with_memory_spare.empty()) return std::string(reworded(run, cause.name, cause.remedy));
    // The task may have been a job of its own, so this one's memory says nothing.
    if (chosen.in_workflow)
        return fmt::format("{} That is set for the rule or process, in the workflow's settings.",
                           cause.remedy);
    const std::string spare = memory_was_spare(memory);
    if (const auto bytes = cause.is_signal_9 ? std::nullopt : size_named_in(words);
        bytes && !is_at_limit(memory)) {
        if (std::string remedy = remedy_for_size(*bytes, memory); !remedy.empty()) return remedy;
    }
    return spare.empty() ? std::string(cause.remedy)
                         : fmt::format("{} {}", spare, cause.remedy_with_memory_spare);
}

}  // namespace sextant::analysis
