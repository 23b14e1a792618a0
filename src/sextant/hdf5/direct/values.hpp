#pragma once

#include <vector>

#include "sextant/hdf5/direct/filters.hpp"
#include "sextant/hdf5/direct/source.hpp"

namespace sextant::hdf5 {

class TreeNode;

/// Reads datasets' values. It first lists the pieces that all requests need, then fetches them by address.
class ValueReader {
public:
    explicit ValueReader(BlockCache& cache) : cache_(cache) {}

    void read(std::span<const RowRequest> requests);
    std::uint64_t stored_bytes(const Dataset& dataset);

private:
    /// One request, and the grid of chunks that covers it.
    struct Plan {
        RowRequest request;
        std::uint64_t element_size = 0;
        std::uint64_t row_bytes = 0;
        std::uint64_t chunk_bytes = 0;
        std::uint64_t chunks_across = 1;  ///< In one band of rows.
        std::uint64_t chunks_wanted = 0;
        std::uint64_t chunks_found = 0;
        bool whole_rows = true;  ///< A chunk holds only complete rows.
    };
    struct Node {
        std::uint64_t address;
        std::uint32_t plan;
        int level;
        std::uint64_t lowest_row;  ///< The rows at which its chunks may start, by its parent's keys.
        std::uint64_t highest_row;
    };
    struct Piece {
        std::uint64_t address;
        std::uint64_t size;
        std::uint64_t row;
        std::uint64_t across;  ///< Its place in the band.
        std::uint32_t plan;
        std::uint32_t skipped_filters;
    };

    void add_plan(const RowRequest& request);
    template <typename VisitLeaf>
    void walk_trees(const VisitLeaf& visit_leaf);
    void add_children(const TreeNode& node, const Node& place);
    void add_chunks(const TreeNode& leaf, const Node& place);
    void fetch_pieces();
    void fetch(const Piece& piece, std::uint64_t horizon);
    void scatter(const Plan& plan, const Piece& piece);

    BlockCache& cache_;
    Unfilter unfilter_;
    std::vector<Plan> plans_;
    std::vector<Node> nodes_;
    std::vector<Node> next_nodes_;
    std::vector<Piece> pieces_;
    Bytes chunk_;
    const Object* current_ = nullptr;
};

}  // namespace sextant::hdf5
