#pragma once

#include <array>
#include <memory>
#include <string>

#include "sextant/base/io/descriptor.hpp"
#include "sextant/hdf5/direct/cursor.hpp"

namespace sextant::hdf5 {

/// An open file whose superblock has been checked. Never changes, so threads share it.
/// Addresses count from the superblock, as those in the file do.
class Source {
public:
    Source(std::string path, bool ignore_lock, const std::string& open_as = {});

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] const std::string& opened_path() const { return opened_path_; }
    [[nodiscard]] std::uint64_t file_size() const { return file_size_; }
    [[nodiscard]] FileIdentity identity() const { return identity_; }
    /// The first address that the superblock does not vouch for.
    [[nodiscard]] std::uint64_t end() const { return end_; }
    [[nodiscard]] std::uint64_t root() const { return root_; }
    /// What keeps the direct reader from the whole file, or null.
    [[nodiscard]] const char* obstacle() const { return obstacle_; }

    /// Throws Damage unless the range is inside the file.
    void require(std::uint64_t address, std::uint64_t size, const char* what) const {
        if (address > end_ || size > end_ - address) fail_outside(address, what);
    }
    void read(std::uint64_t address, std::span<std::byte> out) const;

private:
    void parse_superblock(View bytes, bool ignore_lock);
    [[noreturn]] static void fail_outside(std::uint64_t address, const char* what);

    std::string path_;
    std::string opened_path_;
    Descriptor descriptor_;
    std::uint64_t file_size_ = 0;
    FileIdentity identity_;
    std::uint64_t base_ = 0;
    std::uint64_t end_ = 0;
    std::uint64_t root_ = no_address;
    const char* obstacle_ = nullptr;
};

/// Turns many small reads into few large ones. Blocks are mapped directly into one arena, so
/// neighbours in the file are neighbours in memory: one call fills several, and a view can span them.
class BlockCache {
public:
    explicit BlockCache(const Source& source) : source_(source) { resident_.fill(no_address); }

    /// Valid until the next call.
    View view(std::uint64_t address, std::uint64_t size, const char* what);
    /// The same, where all up to `horizon` will be wanted next, and nothing past it.
    View view_before(std::uint64_t horizon, std::uint64_t address, std::uint64_t size, const char* what);
    Cursor cursor(std::uint64_t address, std::uint64_t size, const char* what) {
        return {view(address, size, what), what};
    }
    void copy(std::uint64_t address, std::span<std::byte> out, const char* what);

    [[nodiscard]] const Source& source() const { return source_; }

private:
    static constexpr std::uint64_t block_size = 4096;
    static constexpr std::uint64_t slots = 256;
    static constexpr std::uint64_t max_ahead = 32;

    [[nodiscard]] bool holds(std::uint64_t block) const { return resident_[block % slots] == block; }
    void load(std::uint64_t first, std::uint64_t last, std::uint64_t horizon);

    const Source& source_;
    std::unique_ptr<std::byte[]> arena_;
    std::array<std::uint64_t, slots> resident_{};
    Bytes oversized_;
};

/// Ends cycles and repeats: the parts of a sound structure never add up to more than the file.
class Allowance {
public:
    Allowance(std::uint64_t bytes, const char* what) : left_(bytes), what_(what) {}

    void spend(std::uint64_t bytes) {
        if (bytes > left_) throw Damage(std::string(what_) + " loops or is larger than it can be");
        left_ -= bytes;
    }

private:
    std::uint64_t left_;
    const char* what_;
};

}  // namespace sextant::hdf5
