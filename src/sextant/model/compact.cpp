#include "sextant/model/compact.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace sextant::accounting {

Text TextPool::keep_letters(std::string_view text) {
    // One slot for each hash, with no chains: unique job names then cost no table that grows.
    const std::size_t hash = std::hash<std::string_view>{}(text);
    const std::size_t index = hash & (recent_.size() - 1);
    // The tag spares most misses a visit to the letters, which are rarely in the cache. Its lowest bit gives
    // a string that recurs a second chance, so that unique job names do not push out the users.
    const auto tag = static_cast<std::uint8_t>(hash >> 24U | 1U);
    std::uint8_t& slot_tag = tags_[index];
    if ((slot_tag | 1U) == tag && recent_[index].view() == text) {
        slot_tag = tag;
        return recent_[index];
    }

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
    if ((slot_tag & 1U) == 0) {
        slot_tag = tag;
        recent_[index] = Text(stored);
    }
    slot_tag &= 0xfeU;
    return Text(stored);
}

}  // namespace sextant::accounting
