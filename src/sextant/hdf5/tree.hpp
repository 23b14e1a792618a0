#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sextant/hdf5/file.hpp"

// A group and all below it, held in memory, so that it can be written elsewhere and compared with its copy.
namespace sextant::hdf5 {

/// A one-dimensional dataset of numbers, fixed-length strings, or compounds of those.
struct TreeTable {
    std::string name;
    std::vector<Attribute> attributes;
    std::shared_ptr<const Type> type;
    Bytes rows;

    [[nodiscard]] std::uint64_t row_count() const { return rows.size() / type->size; }
};

/// Attributes, tables and groups are each in byte order of their names.
struct Tree {
    std::string name;
    std::vector<Attribute> attributes;
    std::vector<TreeTable> tables;
    std::vector<Tree> groups;
};

/// The most table data that load_tree() takes into memory.
inline constexpr std::uint64_t largest_tree_bytes = std::uint64_t{1} << 30;

/// Nothing if the group is too large or too deep, or holds anything that a Tree cannot.
std::optional<Tree> load_tree(File& file, const Object& group);

/// Reads a group of any size or content to its end, and keeps nothing. Throws Error if it is damaged, or
/// has values in other files.
void check_group(File& file, const Object& group);

/// What the rows of all its tables take in memory.
std::uint64_t table_bytes(const Tree& tree);

/// Puts a tree that was built by hand in the order that load_tree() gives.
void sort_tree(Tree& tree);

/// True if `whole` has every attribute, group and table of `part`, and its tables begin with the same rows.
bool contains(const Tree& whole, const Tree& part);

}  // namespace sextant::hdf5
