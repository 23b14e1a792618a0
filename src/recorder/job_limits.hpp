#pragma once

// Limits that count all of a user's processes together, so that what the recorder takes the job loses.

#include "recorder/system.hpp"

namespace sextant::recorder {

/// Whether the limit on processes is so near that the job could miss the recorder's few.
bool is_short_of_processes();

/// For a helper that maps large files, before it starts: where the job is killed by the sum of its processes'
/// address space, holds the helper to a small part of that.
void spare_address_space();

/// The bytes that this recorder's perf buffers may lock.
Count spare_locked_bytes();

/// A part of those, while this lives.
class LockedBytes {
public:
    LockedBytes() = default;
    explicit LockedBytes(Count size) : size_(size) { taken += size_; }
    LockedBytes(LockedBytes&& other) noexcept : size_(std::exchange(other.size_, 0)) {}
    LockedBytes& operator=(LockedBytes&& other) noexcept {
        std::swap(size_, other.size_);
        return *this;
    }
    ~LockedBytes() { taken -= size_; }

    [[nodiscard]] Count size() const { return size_; }
    static Count left() { return excess(spare_locked_bytes(), taken); }

private:
    static inline Count taken = 0;
    Count size_ = 0;
};

}  // namespace sextant::recorder
