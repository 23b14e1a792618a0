#include "sextant/hdf5/direct/source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "sextant/base/text/units.hpp"
#include "sextant/hdf5/direct/header.hpp"

namespace sextant::hdf5 {
namespace {

constexpr std::string_view file_signature = "\x89HDF\r\n\x1a\n";
using SuperblockBuffer = std::array<std::byte, 256>;

/// Without O_NONBLOCK, opening a named pipe would wait for a writer.
Descriptor open_for_reading(const std::string& path) {
    return Descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

/// Fewer bytes than asked for only at the end of the file.
View read_at(int descriptor, std::uint64_t offset, std::span<std::byte> out, const std::string& path) {
    std::size_t done = 0;
    while (done < out.size()) {
        const ssize_t got =
            ::pread(descriptor, &out[done], out.size() - done, static_cast<off_t>(offset + done));
        if (got == 0) break;
        if (got < 0 && errno != EINTR) throw_system_error(path, "read");
        if (got > 0) done += static_cast<std::size_t>(got);
    }
    return out.first(done);
}

/// A user block of 512 bytes, or any doubling of that, may come first. Empty if there is no superblock.
View find_superblock(int descriptor, const std::string& path, SuperblockBuffer& buffer,
                     std::uint64_t& offset) {
    for (offset = 0;; offset = std::max<std::uint64_t>(512, offset * 2)) {
        const View bytes = read_at(descriptor, offset, buffer, path);
        if (as_text(bytes).starts_with(file_signature)) return bytes;
        if (bytes.size() < buffer.size()) return {};
    }
}

Damage explain_missing_superblock(std::string_view start) {
    if (start.empty()) return Damage("file is truncated: it is empty", Fault::truncated);
    if (file_signature.starts_with(start))
        return Damage("file is truncated within its signature", Fault::truncated);
    if (start.starts_with("\x1f\x8b"))
        return Damage("not an HDF5 file but gzip; unpack it first", Fault::not_hdf5);
    return Damage("not an HDF5 file", Fault::not_hdf5);
}

bool locking_is_turned_off() {
    const char* setting = std::getenv("HDF5_USE_FILE_LOCKING");
    return setting != nullptr && (setting == std::string_view("FALSE") || setting == std::string_view("0"));
}

/// libhdf5 holds an exclusive lock while it writes. A lock kept here would make the next writer fail.
void refuse_if_locked(int descriptor) {
    if (::flock(descriptor, LOCK_SH | LOCK_NB) == 0) {
        ::flock(descriptor, LOCK_UN);
    } else if (errno == EWOULDBLOCK) {
        throw Damage("file is locked by a program that is still writing it", Fault::locked);
    }
}

}  // namespace

bool is_hdf5_file(const std::string& path) {
    // Looking before opening leaves a named pipe untouched.
    struct stat status{};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    const Descriptor descriptor = open_for_reading(path);
    SuperblockBuffer buffer;
    std::uint64_t offset = 0;
    return descriptor && !find_superblock(descriptor.get(), path, buffer, offset).empty();
}

Source::Source(std::string path, bool ignore_lock, const std::string& open_as)
    : path_(std::move(path)),
      opened_path_(open_as.empty() ? path_ : open_as),
      descriptor_(open_for_reading(opened_path_)) {
    if (!descriptor_) throw_system_error(path_, "open");
    ignore_lock = ignore_lock || locking_is_turned_off();
    if (!ignore_lock) refuse_if_locked(descriptor_.get());
    struct stat status{};
    if (::fstat(descriptor_.get(), &status) != 0) throw_system_error(path_, "examine");
    if (S_ISDIR(status.st_mode)) throw Damage("not an HDF5 file but a folder", Fault::not_hdf5);
    if (!S_ISREG(status.st_mode)) throw Damage("HDF5 cannot be read from a pipe or device", Fault::not_hdf5);
    identity_ = {status.st_ino, {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
    file_size_ = static_cast<std::uint64_t>(status.st_size);

    SuperblockBuffer buffer;
    const View superblock = find_superblock(descriptor_.get(), path_, buffer, base_);
    if (superblock.empty())
        throw explain_missing_superblock(as_text(read_at(descriptor_.get(), 0, buffer, path_)));
    // The smallest superblock and root group are longer than this.
    constexpr std::size_t shortest_file = 100;
    if (superblock.size() < shortest_file) {
        throw Damage(fmt::format("file is truncated: it has only {} bytes", file_size_), Fault::truncated);
    }
    parse_superblock(superblock, ignore_lock);
}

void Source::parse_superblock(View bytes, bool ignore_lock) {
    Cursor in(bytes, "the superblock");
    in.skip(file_signature.size());
    const unsigned version = in.version(0, 3);
    if (version < 2) in.skip(4);
    const unsigned address_width = in.u8();
    const unsigned length_width = in.u8();
    for (const unsigned width : {address_width, length_width}) {
        if (width != 2 && width != 4 && width != 8) in.fail("gives an impossible size for addresses");
        if (width != 8) obstacle_ = "addresses shorter than 64 bits";
    }
    const unsigned flags = in.u8();
    if (version < 2) in.skip(version == 0 ? 8 : 12);
    const std::uint64_t declared_base = in.number(address_width);
    const std::uint64_t extension = in.number(address_width);
    end_ = in.number(address_width) - declared_base;
    if (version < 2) {
        const std::uint64_t driver = in.number(address_width);
        if (obstacle_ == nullptr && driver < end_) obstacle_ = "a special file driver";
        in.skip(length_width);
    }
    root_ = in.number(address_width);
    if (version >= 2) {
        in.skip(4);
        checksummed(bytes.first(bytes.size() - in.remaining()), "the superblock");
    }

    constexpr unsigned open_for_writing = 0x05;
    if (version == 3 && (flags & open_for_writing) != 0 && !ignore_lock) {
        throw Damage("file is marked as open for writing; if its writer has ended, run h5clear -s",
                     Fault::locked);
    }
    if (base_ > file_size_ || end_ > file_size_ - base_) {
        throw Damage(fmt::format("file is truncated: it has {} of its {} bytes", format_count(file_size_),
                                 format_count(base_ + end_)),
                     Fault::truncated);
    }
    if (version >= 2 && obstacle_ == nullptr && extension != no_address) {
        // The image holds the newest copy of each header, whose own address may never have been written.
        BlockCache cache(*this);
        Header header;
        header.load(cache, extension);
        if (header.find(MessageType::cache_image) != nullptr) obstacle_ = "a metadata cache image";
    }
}

void Source::fail_outside(std::uint64_t address, const char* what) {
    throw Damage(fmt::format("{} at byte {} lies beyond the end of the file", what, address));
}

void Source::read(std::uint64_t address, std::span<std::byte> out) const {
    if (read_at(descriptor_.get(), base_ + address, out, path_).size() < out.size()) {
        throw Damage("file was truncated while it was being read", Fault::truncated);
    }
}

View BlockCache::view(std::uint64_t address, std::uint64_t size, const char* what) {
    return view_before(no_address, address, size, what);
}

View BlockCache::view_before(std::uint64_t horizon, std::uint64_t address, std::uint64_t size,
                             const char* what) {
    source_.require(address, size, what);
    if (size == 0) return {};
    const std::uint64_t first = address / block_size;
    const std::uint64_t last = (address + size - 1) / block_size;
    if (first / slots != last / slots) {
        oversized_.resize(size);
        source_.read(address, oversized_);
        return oversized_;
    }
    for (std::uint64_t block = first; block <= last; ++block) {
        if (!holds(block)) load(block, last, horizon);
    }
    return {&arena_[address % (slots * block_size)], size};
}

void BlockCache::copy(std::uint64_t address, std::span<std::byte> out, const char* what) {
    if (out.size() < block_size) {
        const View bytes = view(address, out.size(), what);
        std::copy(bytes.begin(), bytes.end(), out.begin());
        return;
    }
    source_.require(address, out.size(), what);
    source_.read(address, out);
}

void BlockCache::load(std::uint64_t first, std::uint64_t last, std::uint64_t horizon) {
    const std::uint64_t end = source_.end();
    if (!arena_) arena_ = std::make_unique_for_overwrite<std::byte[]>(std::min(end, slots * block_size));

    // Read as far ahead as the reader has just come in a straight line; read a small file whole, and
    // what is known to be wanted at once.
    std::uint64_t ahead = horizon != no_address || end <= max_ahead * block_size ? max_ahead : 0;
    while (ahead < max_ahead && ahead < first && holds(first - ahead - 1)) ++ahead;
    while (last + 1 < first + ahead && (last + 1) % slots != 0 &&
           (last + 1) * block_size < std::min(end, horizon) && (horizon != no_address || !holds(last + 1))) {
        ++last;
    }

    for (std::uint64_t block = first; block <= last; ++block) resident_[block % slots] = no_address;
    const std::uint64_t size = std::min(end, (last + 1) * block_size) - first * block_size;
    source_.read(first * block_size, {&arena_[first % slots * block_size], size});
    for (std::uint64_t block = first; block <= last; ++block) resident_[block % slots] = block;
}

}  // namespace sextant::hdf5
