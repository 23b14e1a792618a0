#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "sextant/analysis/usage/usage.hpp"
#include "sextant/model/job_sink.hpp"

namespace sextant::analysis {

class UsageTally;

/// Adds up jobs as they come. A run that crosses the edge of a period or of the query's window is split in
/// proportion to time. Throws Error past max_usage_rows.
class UsageTotals final : public accounting::JobSink {
public:
    /// `on_many_rows` is called, on any thread and perhaps several times, before rows take much memory.
    UsageTotals(UsageQuery query, unsigned threads, std::function<void()> on_many_rows = [] {});
    ~UsageTotals() override;

    void prepare(std::span<const accounting::Job> batch, unsigned worker) override;
    void commit(unsigned worker) override;
    /// By node: what is wrong with the first host list that could not be split, if any.
    [[nodiscard]] std::string unsplit_hosts() const;
    /// In order of the keys if one is a period, else the largest first.
    std::vector<UsageRow> take_rows();
    [[nodiscard]] const UsageQuery& query() const { return query_; }

private:
    UsageQuery query_;
    std::function<void()> on_many_rows_;
    std::vector<std::unique_ptr<UsageTally>> batches_;  ///< Each worker's.
    std::unique_ptr<UsageTally> total_;
};

}  // namespace sextant::analysis
