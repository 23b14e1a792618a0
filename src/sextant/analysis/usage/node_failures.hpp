#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "sextant/analysis/usage/sinks.hpp"
#include "sextant/analysis/usage/split.hpp"
#include "sextant/analysis/usage/suspects.hpp"

namespace sextant::analysis {

/// Counts how each kind of run fared on each node. If the query has the key cluster or a period, a node is
/// judged apart for each value of those.
class NodeFailures final : public SerialSink {
public:
    NodeFailures(UsageQuery query, unsigned threads);

    struct Suspect {
        std::string node;
        std::string scope;  ///< The cluster and period, as words to follow the name.
        NodeRecord record;

        [[nodiscard]] std::string describe() const;
    };

    /// The worst first.
    std::vector<Suspect> take_suspects();
    /// Without users, a bad node cannot be told from a bad script.
    [[nodiscard]] bool saw_users() const { return saw_users_; }
    /// Sets suspect_node in rows of the query.
    void mark(std::vector<UsageRow>& rows, const std::vector<Suspect>& suspects) const;

private:
    void add(std::span<const accounting::Job> jobs) override;
    void add_run(const accounting::Run& run, const std::string& scope);
    std::uint32_t kind_of(const accounting::Run& run, const std::string& scope, std::size_t nodes);
    std::uint32_t kind_under(std::uint32_t parent, std::string_view name, std::uint32_t user);
    void compact();

    UsageQuery query_;
    UsageQuery scopes_;
    RunSplitter splitter_;
    FailureCounts counts_;
    std::size_t compact_at_;
    bool by_name_ = true;
    bool saw_users_ = false;
    std::unordered_map<std::string, std::uint32_t> kinds_;
    std::unordered_map<std::string, std::uint32_t> users_;
    std::unordered_map<std::string, std::uint32_t> node_numbers_;
    std::vector<std::pair<std::string, std::string>> node_names_;  ///< With the scope.
    std::vector<std::uint32_t> nodes_;                             ///< Of the run being added.
    std::string key_;
};

}  // namespace sextant::analysis
