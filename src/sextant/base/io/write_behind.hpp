#pragma once

#include <cstdint>
#include <future>

namespace sextant {

/// Keeps a file of many gigabytes from filling the page cache while it is written. That memory counts against
/// a job's limit, and on a login node it pushes out what others have cached.
/// The writer never waits for it: behind a slow disk the cache grows as it otherwise would.
class WriteBehind {
public:
    /// The start of a file stays cached, so one of ordinary size is quick to read again.
    static constexpr std::uint64_t kept_bytes = std::uint64_t{256} << 20;

    /// The file is written from its start, in order, and must stay open while this lives.
    explicit WriteBehind(int descriptor) : descriptor_(descriptor) {}

    void note_written(std::uint64_t bytes);

private:
    int descriptor_;
    std::uint64_t written_ = 0;
    std::uint64_t released_to_ = kept_bytes;
    std::future<void> releasing_;
};

}  // namespace sextant
