#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// Which nodes fail far more than their mix of users and jobs explains.
//
// A run is compared with runs on other nodes: those of the same user, name, partition and number of nodes or,
// where those are few, the user's and then the partition's. Cancelled runs, and runs on over 64 nodes, are
// left out. Each user counts once, however many jobs they ran, and those who do well on a node speak for it.
// The likelihood ratio for a bad node must reach 100 times the number of nodes, and still 20 without any one
// user. The node's odds of failure must also be twice those expected. So it takes at least two users, and
// another node in the partition. Nodes that only ever ran together are named together.
namespace sextant::analysis {

struct Outcomes {
    std::uint32_t runs = 0;
    std::uint32_t failed = 0;

    void add(Outcomes other) {
        runs += other.runs;
        failed += other.failed;
    }
    void drop_failures(std::uint32_t count) {
        runs -= count;
        failed -= count;
    }
};

/// Runs that should fail equally often on any node: those of a partition and width, under that those of one
/// user, and under that those of one name.
struct RunKind {
    static constexpr std::uint32_t none = UINT32_MAX;

    std::uint32_t parent = none;
    std::uint32_t user = none;
    Outcomes everywhere;  ///< A run on several nodes counts once.
};

struct FailureCounts {
    struct Cell {
        std::uint32_t node = 0;
        std::uint32_t kind = 0;
        Outcomes outcomes;

        [[nodiscard]] std::uint64_t key() const { return std::uint64_t{node} << 32U | kind; }
    };

    std::vector<RunKind> kinds;
    std::vector<Cell> cells;
    std::size_t joined_cells = 0;  ///< So many at the front are in order of key, one for each.
    /// For each failed run on several nodes: its kind, how many nodes, and the nodes.
    std::vector<std::uint32_t> shared_failures;

    void add(std::uint32_t kind, std::span<const std::uint32_t> nodes, bool failed);
    void join_cells();
    /// Counts the runs of each name under their user.
    void forget_names();
};

/// Of the runs on a node that have others to be compared with.
struct NodeRecord {
    std::uint32_t node = 0;
    Outcomes outcomes;
    double expected_failures = 0;  ///< Had they fared as their kinds did on other nodes.
};

/// The worst first.
std::vector<NodeRecord> find_suspects(FailureCounts counts);

}  // namespace sextant::analysis
