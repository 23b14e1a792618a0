#pragma once

#include <vector>

#include "sextant/hdf5/direct/header.hpp"

namespace sextant::hdf5 {

/// The links of a group in any of its three forms: a symbol table, link messages, or a dense heap.
std::vector<Link> read_links(BlockCache& cache, const Header& group);

Link parse_link_message(View message);

/// Link messages in a fractal heap, found through the version 2 B-tree of their names.
std::vector<Link> read_dense_links(BlockCache& cache, std::uint64_t heap, std::uint64_t name_index);

}  // namespace sextant::hdf5
