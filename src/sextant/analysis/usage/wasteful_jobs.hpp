#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/analysis/usage/sinks.hpp"
#include "sextant/analysis/usage/split.hpp"
#include "sextant/analysis/usage/wasteful_job.hpp"

namespace sextant::analysis {

struct OwnerWaste {
    Wastes wastes{};                ///< Of all its jobs.
    std::vector<WastefulJob> jobs;  ///< The most idle first. Of each kind of waste, the worst is among them.
    std::vector<WastefulJob> largest_jobs;  ///< Only if none wasted anything.
};

/// For each user, account or other owner, finds the jobs that left most idle and those that lost most to
/// failures, within the query's window: ten and five of them, and the worst of each kind of waste; or, if
/// none wasted anything, the three largest. An array is one job. Read them with ReadOptions::keep_steps.
class WastefulJobs final : public SerialSink {
public:
    WastefulJobs(const UsageQuery& query, const std::vector<UsageKey>& owners, Thresholds thresholds,
                 unsigned threads);

    /// By the owner's name. Call it after the last batch.
    std::map<std::string, OwnerWaste> take(UsageKey owner);

private:
    using Shared = std::shared_ptr<const WastefulJob>;
    using Ranking = std::vector<Shared>;

    struct Rankings {
        Wastes wastes{};
        Ranking idle;
        Ranking lost;
        ByWasteKind<Ranking> worst;
        Ranking largest;
    };

    /// An array at the end of a batch, which may go on in the next.
    struct OpenArray {
        WastefulJob job;
        std::vector<std::string> owners;
    };

    /// Where some tasks go on.
    enum class Sequel : std::uint8_t { none, next_batch, other_owner };

    void add(std::span<const accounting::Job> jobs) override;
    void add_moved_tasks(std::span<const accounting::Job> tasks, bool ends_batch);
    void add_tasks(std::span<const accounting::Job> tasks, Sequel sequel);
    void close_array();
    /// `make` is called only if the job enters a ranking, as advice takes a hundred times as long as a total.
    template <typename Names, typename Make>
    void offer(const JobAmounts& amounts, const Names& owners, Make make);

    UsageQuery window_;
    RunSplitter splitter_;
    std::vector<Rate> rates_;
    std::vector<UsageKey> keys_;
    Thresholds thresholds_;
    std::vector<std::map<std::string, Rankings, std::less<>>> rankings_;  ///< For each key, by owner.
    std::vector<std::string_view> owners_;                                ///< Of the job being added.
    std::optional<OpenArray> open_;
};

}  // namespace sextant::analysis
