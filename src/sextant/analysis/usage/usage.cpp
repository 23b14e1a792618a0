#include "sextant/analysis/usage/usage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/text/strings.hpp"

namespace sextant::analysis {
namespace {

using accounting::Maybe;
using accounting::Run;
using accounting::State;

void add_weighted(Maybe<double>& total, Maybe<double> part, double weight) {
    if (part) total.add(*part * weight);
}

ResourceUse resource_use(Maybe<double> allocated, const Ratio& measured, Bound bound) {
    ResourceUse use{allocated, measured};
    if (may_be_lower(bound)) use.maybe_lower = measured.allocated;
    if (may_be_higher(bound)) {
        use.maybe_higher = measured.allocated;
    } else if (measured.allocated > 0) {
        use.wasted = std::max(0.0, measured.allocated - measured.used);
    }
    return use;
}

bool ended_in_failure(State state) {
    return state == State::failed || state == State::timeout || state == State::node_fail ||
           state == State::boot_fail || state == State::deadline || state == State::out_of_memory;
}

}  // namespace

UsageAmounts usage_amounts(const Run& run, const Figures& figures, bool requeued) {
    UsageAmounts amounts{resource_use(figures.core_s, figures.cpu, figures.cpu_bound),
                         resource_use(figures.gpu_s, figures.gpu, figures.gpu_bound),
                         resource_use({}, figures.memory, figures.mem_bound),
                         {},
                         {},
                         figures.energy_j};
    if (run.mem_alloc_bytes && figures.elapsed_s)
        amounts.memory.allocated = *run.mem_alloc_bytes * *figures.elapsed_s;
    if (figures.core_s && run.state != State::unknown) {
        amounts.requeued_core_s = requeued ? *figures.core_s : 0;
        amounts.failed_core_s = !requeued && ended_in_failure(run.state) ? *figures.core_s : 0;
    }
    return amounts;
}

std::vector<UsageKey> usage_keys_named(const std::vector<std::string>& names) {
    std::vector<UsageKey> keys;
    for (const auto& name : names) {
        const auto* const found = std::find(usage_key_names.begin(), usage_key_names.end(), to_lower(name));
        if (found == usage_key_names.end()) {
            throw UsageError(
                fmt::format("cannot group by '{}'; choose from {}", name, fmt::join(usage_key_names, ", ")));
        }
        const auto key = static_cast<UsageKey>(found - usage_key_names.begin());
        if (std::find(keys.begin(), keys.end(), key) != keys.end())
            throw UsageError(fmt::format("'{}' is given twice", name));
        keys.push_back(key);
    }
    return keys;
}

std::string_view key_text(const Run& run, UsageKey key) {
    switch (key) {
        case UsageKey::user:
            return run.user.view();
        case UsageKey::group:
            return run.group.view();
        case UsageKey::account:
            return run.account.view();
        case UsageKey::partition:
            return run.partition.view();
        case UsageKey::qos:
            return run.qos.view();
        case UsageKey::cluster:
            return run.cluster.view();
        case UsageKey::state:
            return accounting::state_name(run.state);
        case UsageKey::name:
            return run.name.view();
        default:
            return {};
    }
}

void ResourceUse::add(const ResourceUse& other, double weight) {
    add_weighted(allocated, other.allocated, weight);
    measured += {other.measured.used * weight, other.measured.allocated * weight};
    add_weighted(wasted, other.wasted, weight);
    maybe_higher += other.maybe_higher * weight;
    maybe_lower += other.maybe_lower * weight;
}

Bound ResourceUse::bound() const {
    const double negligible = 0.01 * measured.allocated;
    return (maybe_higher > negligible ? Bound::lower : Bound::exact) |
           (maybe_lower > negligible ? Bound::upper : Bound::exact);
}

void UsageAmounts::add(const UsageAmounts& other, double weight) {
    cpu.add(other.cpu, weight);
    gpu.add(other.gpu, weight);
    memory.add(other.memory, weight);
    add_weighted(failed_core_s, other.failed_core_s, weight);
    add_weighted(requeued_core_s, other.requeued_core_s, weight);
    add_weighted(energy_j, other.energy_j, weight);
}

void keep_most_wasteful(std::vector<UsageRow>& rows, std::size_t count) {
    const auto waste = [](const UsageRow& row) {
        return std::pair(row.cpu.wasted.value_or(0),
                         row.failed_core_s.value_or(0) + row.requeued_core_s.value_or(0));
    };
    std::stable_sort(rows.begin(), rows.end(), [&](const UsageRow& first, const UsageRow& second) {
        return waste(first) > waste(second);
    });
    rows.resize(std::min(count, rows.size()));
}

}  // namespace sextant::analysis
