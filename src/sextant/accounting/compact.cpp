#include "sextant/accounting/compact.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace sextant::accounting {

Text TextPool::keep(std::string_view text) {
    if (text.empty()) return {};
    // One slot for each hash, with no chains: unique job names then cost no table that grows.
    const std::size_t hash = std::hash<std::string_view>{}(text);
    const std::size_t index = hash & (recent_.size() - 1);
    // The tag spares most misses a visit to the letters, which are rarely in the cache.
    const auto tag = static_cast<std::uint8_t>(hash >> 24U);
    Text& slot = recent_[index];
    if (std::exchange(tags_[index], tag) == tag && slot.view() == text) return slot;

    constexpr std::size_t page_size = std::size_t{1} << 16U;
    const auto size = static_cast<std::uint32_t>(text.size());
    const std::size_t needed = sizeof size + size;
    if (pages_.empty() || pages_.back().capacity() - pages_.back().size() < needed) {
        pages_.emplace_back().reserve(std::max(page_size, needed));
    }
    std::vector<char>& page = pages_.back();
    page.resize(page.size() + needed);
    char* stored = page.data() + page.size() - needed;
    std::memcpy(stored, &size, sizeof size);
    text.copy(stored + sizeof size, size);
    slot = Text(stored);
    return slot;
}

}  // namespace sextant::accounting
