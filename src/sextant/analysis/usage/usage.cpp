#include "sextant/analysis/usage/usage.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "sextant/analysis/usage/split.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"

namespace sextant::analysis {
namespace {

using accounting::Maybe;
using accounting::Run;
using accounting::State;

void add_weighted(Maybe<double>& total, Maybe<double> part, double weight) {
    if (part) total.add(*part * weight);
}

ResourceUse resource_use(Maybe<double> allocated, const Ratio& measured) {
    return {allocated, measured, std::max(0.0, measured.allocated - measured.used)};
}

bool ended_in_failure(State state) {
    return state == State::failed || state == State::timeout || state == State::node_fail ||
           state == State::boot_fail || state == State::deadline || state == State::out_of_memory;
}

UsageAmounts usage_amounts(const Run& run, const Figures& figures, bool requeued) {
    UsageAmounts amounts{resource_use(figures.core_s, figures.cpu),
                         resource_use(figures.gpu_s, figures.gpu),
                         resource_use({}, figures.memory),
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

/// The rows of some of the jobs.
class UsageTally {
public:
    explicit UsageTally(const UsageQuery& query) : splitter_(query) {
        if (query.by.size() == 1 && query.by[0] <= UsageKey::name) shortcuts_.resize(shortcut_count);
    }

    [[gnu::flatten]] void add(std::span<const accounting::Job> jobs) {
        constexpr std::size_t lookahead = 8;
        constexpr std::size_t cache_line = 64;
        for (std::size_t index = 0; index < jobs.size(); ++index) {
            // Waiting for a run to arrive from memory takes as long as adding it up.
            const void* coming = &jobs[std::min(index + lookahead, jobs.size() - 1)].last();
            for (std::size_t at = 0; at < sizeof(Run); at += cache_line)
                __builtin_prefetch(static_cast<const char*>(coming) + at);
            add(jobs[index]);
        }
    }

    void add(const accounting::Job& job) {
        bool counted = false;
        for (auto each = job.runs.rbegin(); each != job.runs.rend(); ++each) {
            const Run& run = **each;
            const Figures figures = figures_of(run);
            const UsageAmounts amounts = usage_amounts(run, figures, job.was_requeued(run));
            splitter_.split(run, [&](const RunPiece& piece) {
                const std::size_t index =
                    shortcuts_.empty() ? row_index(piece.keys) : row_index_by_address(piece.keys);
                UsageRow& row = rows_[index];
                row.add(amounts, piece.weight);
                if (!std::exchange(counted, true)) ++row.jobs;
                if (std::exchange(latest_jobs_[index], &job) != &job) ++row.active_jobs;
                if (piece.holds_start && figures.wait_s) row.waits.push_back(*figures.wait_s);
            });
        }
    }

    void absorb(const UsageTally& other) {
        for (const UsageRow& part : other.rows_) {
            const std::vector<std::string_view> keys(part.keys.begin(), part.keys.end());
            UsageRow& row = rows_[row_index(keys)];
            row.add(part, 1);
            row.jobs += part.jobs;
            row.active_jobs += part.active_jobs;
            row.waits.insert(row.waits.end(), part.waits.begin(), part.waits.end());
        }
    }

    std::vector<UsageRow> take() { return std::move(rows_); }

private:
    static constexpr std::size_t shortcut_count = 4093;

    struct Shortcut {
        const char* key = nullptr;
        std::size_t index = 0;
    };

    // For one key that is a run's own text: that never moves, and most runs share it with others.
    std::size_t row_index_by_address(std::span<const std::string_view> keys) {
        const char* key = keys[0].data();
        Shortcut& shortcut = shortcuts_[std::hash<const char*>{}(key) % shortcut_count];
        if (key == nullptr || shortcut.key != key) shortcut = {key, row_index(keys)};
        return shortcut.index;
    }

    std::size_t row_index(std::span<const std::string_view> keys) {
        joined_.clear();
        for (const auto key : keys) {
            if (keys.size() > 1) joined_.append(fmt::format_int(key.size()).c_str()).append(1, ':');
            joined_.append(key);
        }
        const auto [entry, is_new] = indexes_.try_emplace(joined_, rows_.size());
        if (is_new) {
            rows_.emplace_back().keys.assign(keys.begin(), keys.end());
            latest_jobs_.push_back(nullptr);
        }
        return entry->second;
    }

    RunSplitter splitter_;
    std::vector<Shortcut> shortcuts_;
    std::string joined_;
    std::unordered_map<std::string, std::size_t> indexes_;
    std::vector<UsageRow> rows_;
    std::vector<const accounting::Job*> latest_jobs_;
};

void rank_waits(UsageRow& row) {
    auto unranked = row.waits.begin();
    for (std::size_t index = 0; index < wait_percents.size() && !row.waits.empty(); ++index) {
        const auto chosen = row.waits.begin() + ((std::ssize(row.waits) * wait_percents[index] - 1) / 100);
        std::nth_element(std::exchange(unranked, chosen), chosen, row.waits.end());
        row.wait_percentiles[index] = *chosen;
    }
}

void order_usage_rows(std::vector<UsageRow>& rows, const std::vector<UsageKey>& by) {
    const bool by_period =
        std::any_of(by.begin(), by.end(), [](UsageKey key) { return key >= UsageKey::day; });
    std::sort(rows.begin(), rows.end(), [by_period](const UsageRow& first, const UsageRow& second) {
        const double lead = first.cpu.allocated.value_or(-1) - second.cpu.allocated.value_or(-1);
        if (!by_period && lead != 0) return lead > 0;
        return std::lexicographical_compare(first.keys.begin(), first.keys.end(), second.keys.begin(),
                                            second.keys.end(), natural_less);
    });
}

}  // namespace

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
    wasted += other.wasted * weight;
}

void UsageAmounts::add(const UsageAmounts& other, double weight) {
    cpu.add(other.cpu, weight);
    gpu.add(other.gpu, weight);
    memory.add(other.memory, weight);
    add_weighted(failed_core_s, other.failed_core_s, weight);
    add_weighted(requeued_core_s, other.requeued_core_s, weight);
    add_weighted(energy_j, other.energy_j, weight);
}

std::vector<UsageRow> total_usage(std::span<const accounting::Job> jobs, const UsageQuery& query,
                                  unsigned threads) {
    // Parts do not depend on the thread count, so neither does the rounding of sums.
    constexpr std::size_t jobs_per_part = 65536;
    UsageTally total(query);
    std::vector<std::optional<UsageTally>> parts(std::max(threads, 1U));
    parallel_ordered((jobs.size() + jobs_per_part - 1) / jobs_per_part, threads,
                     [&](std::size_t index, unsigned worker) {
                         UsageTally& part = parts[worker].emplace(query);
                         const auto rest = jobs.subspan(index * jobs_per_part);
                         part.add(rest.first(std::min(rest.size(), jobs_per_part)));
                     },
                     [&](std::size_t /*index*/, unsigned worker) {
                         if (const auto& part = parts[worker]) total.absorb(*part);
                     });
    std::vector<UsageRow> rows = total.take();
    parallel_for(rows.size(), threads,
                 [&](std::size_t index, unsigned /*worker*/) { rank_waits(rows[index]); });
    order_usage_rows(rows, query.by);
    return rows;
}

void keep_most_wasteful(std::vector<UsageRow>& rows, std::size_t count) {
    const auto waste = [](const UsageRow& row) {
        return std::pair(row.cpu.wasted, row.failed_core_s.value_or(0) + row.requeued_core_s.value_or(0));
    };
    std::stable_sort(rows.begin(), rows.end(), [&](const UsageRow& first, const UsageRow& second) {
        return waste(first) > waste(second);
    });
    rows.resize(std::min(count, rows.size()));
}

}  // namespace sextant::analysis
