#include "sextant/base/io/write_behind.hpp"

#include <fcntl.h>

#include <chrono>
#include <system_error>

namespace sextant {

void WriteBehind::note_written(std::uint64_t bytes) {
    constexpr std::uint64_t piece_bytes = std::uint64_t{32} << 20;
    written_ += bytes;
    if (written_ < released_to_ + piece_bytes) return;
    if (releasing_.valid() && releasing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
        return;
    released_to_ += piece_bytes;
    try {
        // The advice starts writing the new piece out, and frees the earlier ones that have reached the disk.
        releasing_ = std::async(std::launch::async, [descriptor = descriptor_, end = released_to_] {
            ::posix_fadvise(descriptor, kept_bytes, static_cast<off_t>(end - kept_bytes),
                            POSIX_FADV_DONTNEED);
        });
    } catch (const std::system_error&) {
        return;  // Login nodes limit threads, and the file is the same without this.
    }
}

}  // namespace sextant
