#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

// Small value types, so that ten million jobs fit in memory.
namespace sextant::accounting {

/// A number or unknown, like std::optional but no larger than the number: its type's maximum means unknown.
template <typename Number>
class Maybe {
public:
    Maybe() = default;
    Maybe(std::nullopt_t /*unknown*/) {}
    Maybe(Number value) : value_(value) {}
    Maybe(std::optional<Number> value) : value_(value.value_or(unknown)) {}

    explicit operator bool() const { return value_ != unknown; }
    Number operator*() const {
        assert(value_ != unknown);
        return value_;
    }
    [[nodiscard]] Number value_or(Number fallback) const { return *this ? value_ : fallback; }
    [[nodiscard]] std::optional<Number> get() const { return *this ? std::optional(value_) : std::nullopt; }
    bool operator==(const Maybe&) const = default;

    /// These three ignore an unknown argument.
    void add(Maybe other) {
        if (other) value_ = value_or(0) + *other;
    }
    void raise_to(Maybe other) {
        if (other && (!*this || *other > value_)) value_ = *other;
    }
    void fill(Maybe other) {
        if (!*this) value_ = other.value_;
    }

private:
    static constexpr Number unknown = std::numeric_limits<Number>::max();
    Number value_ = unknown;
};

/// A string kept in a TextPool. Empty means unknown.
class Text {
public:
    Text() = default;

    [[nodiscard]] std::string_view view() const {
        if (stored_ == nullptr) return {};
        std::uint32_t size = 0;
        std::memcpy(&size, stored_, sizeof size);
        return {stored_ + sizeof size, size};
    }
    [[nodiscard]] std::optional<std::string_view> get() const {
        return empty() ? std::nullopt : std::optional(view());
    }
    [[nodiscard]] bool empty() const { return stored_ == nullptr; }
    bool operator==(const Text& other) const { return stored_ == other.stored_ || view() == other.view(); }
    void fill(Text other) {
        if (empty()) stored_ = other.stored_;
    }

private:
    friend class TextPool;
    explicit Text(const char* stored) : stored_(stored) {}

    const char* stored_ = nullptr;  ///< The length, then the bytes.
};

/// Keeps strings, and shares those that recur. Equal strings need not have one address. For one thread.
class TextPool {
public:
    Text keep(std::string_view text) { return text.empty() ? Text() : find_or_store(text); }
    /// For text that seldom recurs but in a row, such as a job's name: it would only miss the cache.
    Text keep_after(Text previous, std::string_view text);

private:
    static constexpr std::size_t cache_slots = std::size_t{1} << 14U;

    /// Small enough that all of them stay in the CPU's cache, which the strings do not.
    struct SlotTag {
        std::uint8_t hash_bits : 7 = 0;  ///< Rules out most other strings without comparing them.
        bool was_reused : 1 = false;
    };

    Text find_or_store(std::string_view text);
    Text store(std::string_view text);

    /// A cache of one string per slot, not a set: millions of unique job names cost no growing table.
    std::vector<Text> cached_ = std::vector<Text>(cache_slots);
    std::vector<SlotTag> tags_ = std::vector<SlotTag>(cache_slots);
    std::vector<std::vector<char>> pages_;
};

}  // namespace sextant::accounting
