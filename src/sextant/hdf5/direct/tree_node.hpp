#pragma once

#include "sextant/hdf5/direct/source.hpp"

namespace sextant::hdf5 {

/// One node of a version 1 B-tree: keys and children in turn, with one more key at the end.
/// Valid until the cache is next used.
class TreeNode {
public:
    enum class Of { symbols, chunks };
    static constexpr int any_level = -1;

    TreeNode(BlockCache& cache, std::uint64_t address, Of content, std::size_t key_size, int level,
             Allowance& allowance)
        : key_size_(key_size), what_(content == Of::symbols ? "its index of links" : "its index of chunks") {
        constexpr std::uint64_t prefix_size = 24;
        Cursor in = cache.cursor(address, prefix_size, what_);
        in.signature("TREE");
        if (in.u8() != static_cast<unsigned>(content)) in.fail("is of the wrong kind");
        level_ = static_cast<int>(in.u8());
        size_ = in.u16();
        if (level != any_level && level_ != level) in.fail("has a node on the wrong level");
        if (size_ == 0 && (level != any_level || level_ > 0)) in.fail("has an empty node");
        const std::uint64_t bytes = size_ * (key_size + 8) + key_size;
        allowance.spend(prefix_size + bytes);
        entries_ = cache.view(address + prefix_size, bytes, what_);
    }

    /// 0 for a leaf.
    [[nodiscard]] int level() const { return level_; }
    [[nodiscard]] unsigned size() const { return size_; }
    /// `index` may equal size().
    [[nodiscard]] Cursor key(unsigned index) const {
        return {entries_.subspan(index * (key_size_ + 8), key_size_), what_};
    }
    [[nodiscard]] std::uint64_t child(unsigned index) const {
        return Cursor(entries_.subspan(index * (key_size_ + 8) + key_size_, 8), what_).u64();
    }

private:
    std::size_t key_size_;
    const char* what_;
    int level_ = 0;
    unsigned size_ = 0;
    View entries_;
};

}  // namespace sextant::hdf5
