#include "sextant/analysis/usage/totals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>

#include "sextant/analysis/usage/row_limit.hpp"
#include "sextant/analysis/usage/split.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/units.hpp"

namespace sextant::analysis {

/// The rows of some of the jobs. A row is found by its group, which is all its keys but the node, and then by
/// node.
class UsageTally {
public:
    UsageTally(const UsageQuery& query, const std::function<void()>& on_many_rows)
        : query_(query),
          on_many_rows_(on_many_rows),
          splitter_(query),
          node_key_(query.place_of(UsageKey::node).value_or(query.by.size())),
          by_node_(node_key_ < query.by.size()) {
        if (query.by.size() == 1 && query.by[0] <= UsageKey::name) group_cache_.resize(group_cache_size);
    }

    [[gnu::flatten]] void add(std::span<const accounting::Job> jobs) {
        constexpr std::size_t lookahead = 8;
        constexpr std::size_t cache_line = 64;
        for (std::size_t index = 0; index < jobs.size(); ++index) {
            // Without prefetching, cache misses take as long as the sums do.
            const void* coming = &jobs[std::min(index + lookahead, jobs.size() - 1)].last();
            for (std::size_t at = 0; at < sizeof(accounting::Run); at += cache_line)
                __builtin_prefetch(static_cast<const char*>(coming) + at);
            add(jobs[index]);
        }
    }

    void absorb(const UsageTally& other) {
        if (unsplit_hosts_.empty()) unsplit_hosts_ = other.unsplit_hosts_;
        for (const UsageRow& part : other.rows_) {
            std::vector<std::string_view> keys(part.keys.begin(), part.keys.end());
            const std::uint32_t node = by_node_ ? node_number(std::exchange(keys[node_key_], {})) : 0;
            UsageRow& row = rows_[row_of(group_of(keys), node, keys)];
            row.add(part, 1);
            row.jobs += part.jobs;
            row.suspect_runs += part.suspect_runs;
            row.active_jobs += part.active_jobs;
            row.ended_jobs += part.ended_jobs;
            row.failed_jobs += part.failed_jobs;
            row.has_states |= part.has_states;
            row.waits.add(part.waits);
            row.eligible_waits.add(part.eligible_waits);
        }
    }

    std::vector<UsageRow> take() { return std::move(rows_); }
    [[nodiscard]] const std::string& unsplit_hosts() const { return unsplit_hosts_; }

private:
    static constexpr std::size_t group_cache_size = 4093;

    static constexpr std::uint32_t no_row = UINT32_MAX;

    struct Group {
        std::uint32_t only_row = no_row;  ///< Unless rows are by node.
        std::unordered_map<std::uint32_t, std::uint32_t> row_by_node;
    };
    /// The last job that a row has counted as each, since a job may come to it more than once.
    struct LatestJobs {
        const accounting::Job* active = nullptr;
        const accounting::Job* ended = nullptr;
        const accounting::Job* failed = nullptr;
    };
    struct CachedGroup {
        const char* key = nullptr;
        Group* group = nullptr;
    };

    void add(const accounting::Job& job) {
        bool counted = false;
        for (auto each = job.runs.rbegin(); each != job.runs.rend(); ++each) {
            const accounting::Run& run = **each;
            const Figures figures = figures_of(run);
            UsageAmounts amounts = usage_amounts(run, figures, job.was_requeued(run), query_.rates);
            // They ended as this one was submitted.
            if (run.lacks_earlier_runs && !(query_.since && run.submit && *run.submit <= *query_.since))
                amounts.hours_bound = Bound::lower;
            bool suspect = figures.suspect_runs > 0;
            // A job that was requeued from a failed node has failed there, however it ended.
            bool has_outcome = (by_node_ || &run == &job.last()) && has_ended(run, query_);
            if (by_node_) list_nodes(run);
            splitter_.split(run, nodes_.size(), [&](const RunPiece& piece) {
                Group& group = group_cache_.empty() ? group_of(piece.keys) : cached_group_of(piece.keys);
                for (const std::uint32_t node : nodes_) {
                    const std::size_t index = row_of(group, node, piece.keys);
                    UsageRow& row = rows_[index];
                    LatestJobs& latest = latest_jobs_[index];
                    row.add(amounts, piece.weight / static_cast<double>(nodes_.size()));
                    row.has_states |= run.state != accounting::State::unknown;
                    if (!std::exchange(counted, true)) ++row.jobs;
                    if (std::exchange(suspect, false)) ++row.suspect_runs;
                    if (std::exchange(latest.active, &job) != &job) ++row.active_jobs;
                    if (has_outcome && std::exchange(latest.ended, &job) != &job) ++row.ended_jobs;
                    if (has_outcome && ended_in_failure(run.state) &&
                        std::exchange(latest.failed, &job) != &job)
                        ++row.failed_jobs;
                    if (!piece.holds_start || !figures.wait_s || !query_.with_waits) continue;
                    row.waits.add(*figures.wait_s);
                    if (figures.eligible_wait_s) row.eligible_waits.add(*figures.eligible_wait_s);
                }
                has_outcome = false;
            });
        }
    }

    [[gnu::noinline]] void list_nodes(const accounting::Run& run) {
        nodes_.clear();
        if (const auto hosts = host_list_of(run))
            hosts->for_each([this](std::string_view host) { nodes_.push_back(node_number(host)); });
        if (!nodes_.empty()) return;
        nodes_.push_back(node_number(run.node_list.view()));
        if (run.node_list.empty() || !unsplit_hosts_.empty()) return;
        try {
            unsplit_hosts_ =
                fmt::format("job {}: its host list has {}, but it ran on {}", run.id_text(),
                            count_of(HostList(run.node_list.view()).size(), "node"), run.nodes.value_or(0));
        } catch (const Error& error) {
            unsplit_hosts_ = fmt::format("job {}: {}", run.id_text(), error.what());
        }
    }

    std::uint32_t node_number(std::string_view name) {
        const auto [known, is_new] = node_numbers_.try_emplace(text_ = name, node_names_.size());
        if (is_new) node_names_.push_back(known->first);
        return known->second;
    }

    // Runs share their pooled texts, so a key's address mostly finds its group without hashing the text.
    Group& cached_group_of(std::span<const std::string_view> keys) {
        const char* key = keys[0].data();
        CachedGroup& cached = group_cache_[std::hash<const char*>{}(key) % group_cache_size];
        if (key == nullptr || cached.key != key) cached = {key, &group_of(keys)};
        return *cached.group;
    }

    [[gnu::noinline]] Group& group_of(std::span<const std::string_view> keys) {
        text_.clear();
        for (const auto key : keys) {
            if (keys.size() > 1) text_.append(fmt::format_int(key.size()).c_str()).append(1, ':');
            text_.append(key);
        }
        return groups_[text_];
    }

    std::size_t row_of(Group& group, std::uint32_t node, std::span<const std::string_view> keys) {
        std::uint32_t& index =
            by_node_ ? group.row_by_node.try_emplace(node, no_row).first->second : group.only_row;
        if (index == no_row) index = new_row(node, keys);
        return index;
    }

    [[gnu::noinline]] std::uint32_t new_row(std::uint32_t node, std::span<const std::string_view> keys) {
        constexpr std::size_t many_rows = 100'000;
        if (rows_.size() == many_rows) on_many_rows_();
        check_row_count(rows_.size() + 1);
        UsageRow& row = rows_.emplace_back();
        row.keys.assign(keys.begin(), keys.end());
        if (by_node_) row.keys[node_key_] = node_names_[node];
        latest_jobs_.emplace_back();
        return static_cast<std::uint32_t>(rows_.size() - 1);
    }

    const UsageQuery& query_;
    const std::function<void()>& on_many_rows_;
    RunSplitter splitter_;
    std::size_t node_key_;
    bool by_node_;
    std::vector<std::uint32_t> nodes_{0};  ///< Of the run being added.
    std::unordered_map<std::string, std::uint32_t> node_numbers_;
    std::vector<std::string_view> node_names_;
    std::unordered_map<std::string, Group> groups_;
    std::vector<CachedGroup> group_cache_;
    std::vector<UsageRow> rows_;
    std::vector<LatestJobs> latest_jobs_;  ///< Of each row.
    std::string unsplit_hosts_;
    std::string text_;  ///< Scratch space for a key.
};

namespace {

void order_usage_rows(std::vector<UsageRow>& rows, const std::vector<UsageKey>& by) {
    const bool by_period = std::ranges::any_of(by, is_period);
    std::sort(rows.begin(), rows.end(), [by_period](const UsageRow& first, const UsageRow& second) {
        const double lead = first.cpu.allocated.value_or(-1) - second.cpu.allocated.value_or(-1);
        if (!by_period && lead != 0) return lead > 0;
        const auto [one, other] = std::ranges::mismatch(first.keys, second.keys);
        return one != first.keys.end() && natural_less(*one, *other);
    });
}

}  // namespace

UsageTotals::UsageTotals(UsageQuery query, unsigned threads, std::function<void()> on_many_rows)
    : query_(std::move(query)), on_many_rows_(std::move(on_many_rows)), batches_(std::max(threads, 1U)) {}

UsageTotals::~UsageTotals() = default;

void UsageTotals::prepare(std::span<const accounting::Job> batch, unsigned worker) {
    batches_[worker] = std::make_unique<UsageTally>(query_, on_many_rows_);
    batches_[worker]->add(batch);
}

void UsageTotals::commit(unsigned worker) {
    std::unique_ptr<UsageTally> batch = std::move(batches_[worker]);
    if (total_) {
        total_->absorb(*batch);
    } else {
        total_ = std::move(batch);
    }
}

std::string UsageTotals::unsplit_hosts() const {
    return total_ ? total_->unsplit_hosts() : "";
}

std::vector<UsageRow> UsageTotals::take_rows() {
    if (!total_) return {};
    std::vector<UsageRow> rows = std::exchange(total_, nullptr)->take();
    parallel_for(rows.size(), static_cast<unsigned>(batches_.size()),
                 [&](std::size_t index, unsigned /*worker*/) {
                     rows[index].waits.rank();
                     rows[index].eligible_waits.rank();
                 });
    order_usage_rows(rows, query_.by);
    return rows;
}

}  // namespace sextant::analysis
