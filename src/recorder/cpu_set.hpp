#pragma once

#include <sched.h>

#include <array>
#include <bit>
#include <compare>
#include <string>

#include "recorder/system.hpp"

namespace sextant::recorder {

class CpuSet {
public:
    /// Empty if the thread has ended.
    static CpuSet affinity_of(pid_t thread) {
        CpuSet set;
        ::sched_getaffinity(thread, sizeof set.words_, reinterpret_cast<cpu_set_t*>(set.words_.data()));
        return set;
    }

    [[nodiscard]] Count size() const {
        Count size = 0;
        for (const Count word : words_) size += std::popcount(word);
        return size;
    }

    [[nodiscard]] bool contains(const CpuSet& other) const { return CpuSet(*this).add(other) == *this; }

    CpuSet& add(const CpuSet& other) {
        for (std::size_t index = 0; index < words_.size(); ++index) words_[index] |= other.words_[index];
        return *this;
    }

    /// Such as "0-3,8".
    [[nodiscard]] std::string list() const {
        std::string text;
        for (Count cpu = 0, left = size(); left > 0; ++cpu) {
            if (!has(cpu)) continue;
            const Count first = cpu;
            while (has(cpu + 1)) ++cpu;
            left -= cpu - first + 1;
            text += (text.empty() ? "" : ",") + std::to_string(first);
            if (cpu > first) text += '-' + std::to_string(cpu);
        }
        return text;
    }

    auto operator<=>(const CpuSet&) const = default;

private:
    [[nodiscard]] bool has(Count cpu) const {
        return cpu / 64 < words_.size() && (words_[cpu / 64] >> cpu % 64 & 1) != 0;
    }

    std::array<Count, 32> words_{};
};

}  // namespace sextant::recorder
