#include "sextant/model/compact.hpp"

#include <algorithm>

#include "sextant/base/text/scanning.hpp"

namespace sextant::accounting {

Text TextPool::find_or_store(std::string_view text) {
    const std::uint64_t hash = hash_short(text) >> 40U;
    const std::size_t slot = hash / 128 % cache_slots;
    const auto hash_bits = static_cast<std::uint8_t>(hash % 128);
    SlotTag& tag = tags_[slot];
    if (tag.hash_bits == hash_bits && equal_short(cached_[slot].view(), text)) {
        tag.was_reused = true;
        return cached_[slot];
    }
    const Text stored = store(text);
    // Second-chance eviction, so that a unique job name does not push out a user's name.
    if (tag.was_reused) {
        tag.was_reused = false;
    } else {
        tag.hash_bits = hash_bits;
        cached_[slot] = stored;
    }
    return stored;
}

Text TextPool::keep_after(Text previous, std::string_view text) {
    if (text.empty()) return {};
    return equal_short(previous.view(), text) ? previous : store(text);
}

Text TextPool::store(std::string_view text) {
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
    return Text(stored);
}

}  // namespace sextant::accounting
