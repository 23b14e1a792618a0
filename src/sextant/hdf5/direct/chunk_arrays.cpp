#include "sextant/hdf5/direct/chunk_arrays.hpp"

#include <algorithm>

namespace sextant::hdf5 {
namespace {

/// Both kinds of array keep their entries in data blocks. A large block is cut into pages, each with its own
/// checksum, and a bitmap says which pages were ever written.
class ChunkArray {
public:
    ChunkArray(BlockCache& cache, std::uint64_t unfiltered_size, std::uint64_t first, std::uint64_t end,
               const std::function<void(const ListedChunk&)>& visit)
        : cache_(cache),
          allowance_(cache.source().end(), what),
          unfiltered_size_(unfiltered_size),
          first_(first),
          end_(end),
          visit_(visit) {}

    void read_fixed(std::uint64_t address) {
        Cursor header = open_header(address, 28, "FAHD");
        page_entries_ = power_of_two(header, header.u8());
        const std::uint64_t entries = header.u64();
        const std::uint64_t block = header.u64();
        if (entries > max_entries) header.fail("has an impossible shape");
        if (block == no_address) return;
        if (pages_of(entries) == 0) {
            visit_entries(open_block(block, entries * entry_size_, "FADB"), 0, entries);
            return;
        }
        const Bytes written = copy_of(open_block(block, (pages_of(entries) + 7) / 8, "FADB"));
        visit_pages(block + block_overhead + written.size(), 0, entries, written, 0);
    }

    /// Level n has 2^(n/2) data blocks of 2^((n+1)/2) times the smallest size. The index block holds the
    /// first entries and the addresses of the first levels' blocks; each later level has a block of
    /// addresses.
    void read_extensible(std::uint64_t address) {
        Cursor header = open_header(address, 72, "EAHD");
        const unsigned capacity_bits = header.u8();
        const unsigned own_entries = header.u8();
        const unsigned smallest_block = header.u8();
        const unsigned min_blocks = header.u8();
        page_entries_ = power_of_two(header, header.u8());
        header.skip(6 * 8);  // Statistics.
        const std::uint64_t index_block = header.u64();
        const auto near_levels = static_cast<unsigned>(2 * std::countr_zero(min_blocks));
        if (!std::has_single_bit(smallest_block) || !std::has_single_bit(min_blocks) ||
            power_of_two(header, capacity_bits) < (std::uint64_t{smallest_block} << near_levels)) {
            header.fail("has an impossible shape");
        }
        if (index_block == no_address) return;

        offset_width_ = (capacity_bits + 7) / 8;
        const unsigned levels = 1 + capacity_bits - static_cast<unsigned>(std::countr_zero(smallest_block));
        const std::uint64_t addresses = 2 * (min_blocks - 1) + levels - near_levels;
        const Bytes index =
            copy_of(open_block(index_block, own_entries * entry_size_ + 8 * addresses, "EAIB"));
        Cursor in(index, what);
        visit_entries({in.take(own_entries * entry_size_), what}, 0, own_entries);
        std::uint64_t number = own_entries;
        for (unsigned level = 0; level < levels && number < end_; ++level) {
            const std::uint64_t blocks = std::uint64_t{1} << (level / 2);
            const std::uint64_t entries = std::uint64_t{smallest_block} << ((level + 1) / 2);
            if (level < near_levels) {
                visit_data_blocks({in.take(8 * blocks), what}, number, entries, {});
            } else if (const std::uint64_t table = in.u64();
                       table != no_address && wanted(number, blocks * entries)) {
                const std::uint64_t bitmap_size = blocks * ((pages_of(entries) + 7) / 8);
                const Bytes content =
                    copy_of(open_block(table, bitmap_size + 8 * blocks, "EASB", offset_width_));
                visit_data_blocks({View(content).subspan(bitmap_size), what}, number, entries,
                                  View(content).first(bitmap_size));
            }
            number += blocks * entries;
        }
    }

private:
    static constexpr const char* what = "its array of chunks";
    static constexpr std::uint64_t max_entries = std::uint64_t{1} << 48U;
    static constexpr std::uint64_t block_overhead = 18;

    static std::uint64_t power_of_two(const Cursor& in, unsigned bits) {
        if (bits >= std::bit_width(max_entries)) in.fail("has an impossible shape");
        return std::uint64_t{1} << bits;
    }
    static Bytes copy_of(const Cursor& in) { return {in.rest().begin(), in.rest().end()}; }

    /// 0 if that many entries need no pages.
    [[nodiscard]] std::uint64_t pages_of(std::uint64_t entries) const {
        return entries > page_entries_ ? (entries + page_entries_ - 1) / page_entries_ : 0;
    }
    [[nodiscard]] bool wanted(std::uint64_t number, std::uint64_t count) const {
        return number < end_ && number + count > first_;
    }

    Cursor fetch(std::uint64_t address, std::uint64_t size) {
        allowance_.spend(size);
        return checksummed(cache_.view(address, size, what), what);
    }

    Cursor open_header(std::uint64_t address, std::uint64_t size, std::string_view signature) {
        Cursor in = fetch(address, size);
        in.signature(signature);
        in.version(0, 1);
        filtered_ = in.u8() != 0;
        entry_size_ = in.u8();
        if (filtered_ ? entry_size_ < 13 || entry_size_ > 20 : entry_size_ != 8)
            in.fail("has entries of the wrong size");
        return in;
    }

    Cursor open_block(std::uint64_t address, std::uint64_t content_size, std::string_view signature,
                      std::uint64_t offset_width = 0) {
        Cursor in = fetch(address, block_overhead + offset_width + content_size);
        in.signature(signature);
        in.version(0, 1);
        in.skip(9 + offset_width);
        return in;
    }

    void visit_entries(Cursor in, std::uint64_t number, std::uint64_t count) {
        for (const std::uint64_t end = std::min(end_, number + count); number < end; ++number) {
            ListedChunk chunk{.number = number, .address = in.u64(), .size = unfiltered_size_};
            if (filtered_) {
                chunk.size = in.number(entry_size_ - 12);
                chunk.skipped_filters = in.u32();
            }
            if (number >= first_ && chunk.address != no_address) visit_(chunk);
        }
    }

    void visit_pages(std::uint64_t address, std::uint64_t number, std::uint64_t entries, View written,
                     std::uint64_t bit) {
        for (std::uint64_t done = 0; done < entries; done += page_entries_, ++bit) {
            if (bit / 8 >= written.size()) throw Damage("its array of chunks lacks a list of pages");
            const std::uint64_t count = std::min(page_entries_, entries - done);
            const std::uint64_t size = count * entry_size_ + 4;
            const bool exists = (std::to_integer<unsigned>(written[bit / 8]) & (0x80U >> (bit % 8))) != 0;
            if (exists && wanted(number + done, count))
                visit_entries(fetch(address, size), number + done, count);
            address += size;
        }
    }

    void visit_data_blocks(Cursor addresses, std::uint64_t number, std::uint64_t entries, View written) {
        const std::uint64_t pages = pages_of(entries);
        for (std::uint64_t block = 0; addresses.remaining() > 0; ++block, number += entries) {
            const std::uint64_t address = addresses.u64();
            if (address == no_address || !wanted(number, entries)) continue;
            if (pages == 0) {
                visit_entries(open_block(address, entries * entry_size_, "EADB", offset_width_), number,
                              entries);
            } else {
                visit_pages(address + block_overhead + offset_width_, number, entries, written,
                            block * pages);
            }
        }
    }

    BlockCache& cache_;
    Allowance allowance_;
    std::uint64_t unfiltered_size_;
    std::uint64_t first_;
    std::uint64_t end_;
    const std::function<void(const ListedChunk&)>& visit_;
    bool filtered_ = false;
    std::uint64_t entry_size_ = 8;
    std::uint64_t page_entries_ = 1;
    std::uint64_t offset_width_ = 0;
};

}  // namespace

void visit_chunk_array(BlockCache& cache, const Storage& storage, std::uint64_t unfiltered_size,
                       std::uint64_t first, std::uint64_t end,
                       const std::function<void(const ListedChunk&)>& visit) {
    ChunkArray array(cache, unfiltered_size, first, end, visit);
    if (storage.form == Storage::Form::fixed_array) {
        array.read_fixed(storage.address);
    } else {
        array.read_extensible(storage.address);
    }
}

}  // namespace sextant::hdf5
