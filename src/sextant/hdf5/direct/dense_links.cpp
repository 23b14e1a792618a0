#include <algorithm>

#include "sextant/hdf5/direct/links.hpp"

namespace sextant::hdf5 {
namespace {

unsigned floor_log2(std::uint64_t value) {
    return static_cast<unsigned>(std::bit_width(value | 1U)) - 1;
}
/// The bytes that HDF5 gives a field whose largest value is `limit`.
unsigned field_width(std::uint64_t limit) {
    return floor_log2(limit) / 8 + 1;
}

/// Collects the heap ids in a version 2 B-tree of link names.
class NameIndex {
public:
    static constexpr std::uint64_t id_size = 7;

    NameIndex(BlockCache& cache, std::uint64_t address)
        : cache_(cache), allowance_(cache.source().end(), what) {
        Cursor in = open_block(address, 38, "BTHD");
        const std::uint64_t node_size = in.u32();
        if (in.u16() != record_size) in.fail("has records of the wrong size");
        const unsigned depth = in.u16();
        if (node_size < 64 || depth > 16) in.fail("has an impossible shape");
        in.skip(2);
        const std::uint64_t root = in.u64();
        const unsigned root_records = in.u16();
        const std::uint64_t total = in.u64();

        derive_pointer_sizes(node_size, depth);
        if (root != no_address) visit(root, root_records, depth);
        if (ids_.size() != total * id_size) in.fail("holds more or fewer links than it declares");
    }

    [[nodiscard]] View ids() const { return ids_; }

private:
    static constexpr const char* what = "its index of links";
    static constexpr std::uint64_t record_size = 4 + id_size;
    static constexpr std::uint64_t overhead = 10;

    Cursor open_block(std::uint64_t address, std::uint64_t size, std::string_view signature) {
        constexpr unsigned link_names = 5;
        allowance_.spend(size);
        Cursor in = checksummed(cache_.view(address, size, what), what);
        in.signature(signature);
        in.version(0, 0);
        if (in.u8() != link_names) in.fail("is of the wrong kind");
        return in;
    }

    /// A pointer to a child holds counts, each just wide enough for the most that could be below it.
    void derive_pointer_sizes(std::uint64_t node_size, unsigned depth) {
        std::uint64_t max_below = (node_size - overhead) / record_size;
        count_width_ = field_width(max_below);
        pointer_sizes_.push_back(0);
        for (unsigned level = 1; level <= depth; ++level) {
            const std::uint64_t pointer = 8 + count_width_ + (level > 1 ? field_width(max_below) : 0);
            const std::uint64_t max_here = (node_size - overhead - pointer) / (record_size + pointer);
            max_below = (max_here + 1) * max_below + max_here;
            pointer_sizes_.push_back(pointer);
        }
    }

    void visit(std::uint64_t address, std::uint64_t records, unsigned level) {
        const std::uint64_t pointer = pointer_sizes_[level];
        const std::uint64_t size = overhead + records * record_size + (records + 1) * pointer;
        Cursor in = open_block(address, size, level == 0 ? "BTLF" : "BTIN");
        for (std::uint64_t i = 0; i < records; ++i) {
            const View id = in.take(record_size).last(id_size);
            ids_.insert(ids_.end(), id.begin(), id.end());
        }
        const Bytes pointers(in.rest().begin(), in.rest().end());
        for (Cursor children(pointers, what); children.remaining() > 0;) {
            Cursor child(children.take(pointer), what);
            const std::uint64_t child_address = child.u64();
            visit(child_address, child.number(count_width_), level - 1);
        }
    }

    BlockCache& cache_;
    Allowance allowance_;
    unsigned count_width_ = 0;
    std::vector<std::uint64_t> pointer_sizes_;
    Bytes ids_;
};

/// A fractal heap is a table of blocks, `width_` to a row, whose size doubles from the third row on.
/// Blocks past the largest direct size are such tables themselves.
class LinkHeap {
public:
    LinkHeap(BlockCache& cache, std::uint64_t address)
        : cache_(cache), allowance_(cache.source().end(), what) {
        Cursor start = cache.cursor(address, 9, what);
        start.signature("FRHP");
        start.version(0, 0);
        if (start.u16() != NameIndex::id_size) start.fail("has ids of the wrong size");
        if (start.u16() != 0) throw Unsupported("compressed groups");

        Cursor in = checksummed(cache.view(address, 146, what), what);
        in.skip(9);
        blocks_have_checksums_ = (in.u8() & 2U) != 0;
        const std::uint32_t largest_object = in.u32();
        in.skip(12 * 8);  // Statistics, and where huge objects and free space are.
        width_ = in.u16();
        first_size_ = in.u64();
        largest_direct_ = in.u64();
        offset_width_ = (in.u16() + 7) / 8;
        in.skip(2);
        root_ = in.u64();
        root_rows_ = in.u16();
        const bool powers =
            std::has_single_bit(width_) && std::has_single_bit(first_size_) && first_size_ <= largest_direct_;
        if (!powers || floor_log2(width_) + floor_log2(first_size_) + root_rows_ > 62)
            in.fail("has an impossible shape");
        length_width_ = std::min((floor_log2(largest_direct_) + 7) / 8, field_width(largest_object));
    }

    std::vector<Link> read(View ids) {
        for (Cursor all(ids, what); all.remaining() > 0;) {
            Cursor id(all.take(NameIndex::id_size), what);
            if (id.u8() != 0) throw Unsupported("links too long for their group's heap");
            const std::uint64_t offset = id.number(offset_width_);
            wanted_.emplace_back(offset, id.number(length_width_));
        }
        std::sort(wanted_.begin(), wanted_.end());
        links_.reserve(wanted_.size());
        if (root_rows_ > 0) {
            visit_table(root_, 0, root_rows_);
        } else if (root_ != no_address) {
            visit_block(root_, 0, first_size_);
        }
        if (links_.size() != wanted_.size())
            throw Damage("its heap of links lacks a link that its index lists");
        return std::move(links_);
    }

private:
    static constexpr const char* what = "its heap of links";

    [[nodiscard]] std::uint64_t prefix_size() const { return 13 + offset_width_; }

    Bytes fetch(std::uint64_t address, std::uint64_t size, std::string_view signature, std::uint64_t offset) {
        allowance_.spend(size);
        const View bytes = cache_.view(address, size, what);
        Cursor in(bytes, what);
        in.signature(signature);
        in.version(0, 0);
        in.skip(8);
        if (in.number(offset_width_) != offset) in.fail("has a block in the wrong place");
        return {bytes.begin(), bytes.end()};
    }

    void visit_table(std::uint64_t address, std::uint64_t offset, unsigned rows) {
        const Bytes table = fetch(address, prefix_size() + 8 * rows * width_ + 4, "FHIB", offset);
        Cursor in = checksummed(table, what);
        in.skip(prefix_size());
        for (unsigned row = 0; row < rows; ++row) {
            const std::uint64_t size = first_size_ << (std::max(row, 1U) - 1);
            for (std::uint64_t column = 0; column < width_; ++column, offset += size) {
                const std::uint64_t child = in.u64();
                if (child == no_address) continue;
                if (size <= largest_direct_) {
                    visit_block(child, offset, size);
                } else {
                    visit_table(child, offset,
                                static_cast<unsigned>(std::bit_width(size / first_size_ / width_)));
                }
            }
        }
    }

    void visit_block(std::uint64_t address, std::uint64_t offset, std::uint64_t size) {
        Bytes block = fetch(address, size, "FHDB", offset);
        if (blocks_have_checksums_) {
            // The checksum covers the whole block, with zeros in its own place.
            Cursor in(View(block).subspan(prefix_size()), what);
            const std::uint32_t expected = in.u32();
            std::fill_n(&block[prefix_size()], 4, std::byte{0});
            if (metadata_checksum(block) != expected) in.fail("fails its checksum");
        }
        Allowance link_bytes(size, what);
        while (links_.size() < wanted_.size() && wanted_[links_.size()].first < offset + size) {
            const auto [start, length] = wanted_[links_.size()];
            link_bytes.spend(length);
            Cursor in(block, what);
            in.skip(start - offset);
            links_.push_back(parse_link_message(in.take(length)));
        }
    }

    BlockCache& cache_;
    Allowance allowance_;
    bool blocks_have_checksums_ = false;
    std::uint64_t width_ = 0;
    std::uint64_t first_size_ = 0;
    std::uint64_t largest_direct_ = 0;
    std::uint64_t root_ = no_address;
    unsigned root_rows_ = 0;
    unsigned offset_width_ = 0;
    unsigned length_width_ = 0;
    std::vector<std::pair<std::uint64_t, std::uint64_t>> wanted_;  ///< Offset and length, by offset.
    std::vector<Link> links_;
};

}  // namespace

std::vector<Link> read_dense_links(BlockCache& cache, std::uint64_t heap, std::uint64_t name_index) {
    return LinkHeap(cache, heap).read(NameIndex(cache, name_index).ids());
}

}  // namespace sextant::hdf5
