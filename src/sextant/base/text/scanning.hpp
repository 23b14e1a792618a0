#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// For the many short pieces of a large text, where a call into the C library takes longer than the work.
namespace sextant {

inline constexpr std::size_t mask_bytes = 64;

/// One bit for each of 64 bytes that is the character. Where they are many, this beats memchr.
inline std::uint64_t places_of(char character, const char* bytes) {
#ifdef __SSE2__  // Every x86-64 CPU has it.
    std::uint64_t places = 0;
#pragma GCC unroll 4
    for (std::size_t at = 0; at < mask_bytes; at += sizeof(__m128i)) {
        const __m128i characters = _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes + at));
        const auto hits =
            static_cast<unsigned>(_mm_movemask_epi8(_mm_cmpeq_epi8(characters, _mm_set1_epi8(character))));
        places |= std::uint64_t{hits} << at;
    }
#else
    constexpr std::uint64_t low_bits = 0x7f7f7f7f7f7f7f7f;
    constexpr std::uint64_t gather_top_bits = 0x0002040810204081;
    const std::uint64_t pattern = std::uint64_t{0x0101010101010101} * static_cast<unsigned char>(character);
    std::uint64_t places = 0;
#pragma GCC unroll 8
    for (std::size_t at = 0; at < mask_bytes; at += sizeof pattern) {
        std::uint64_t word = 0;
        std::memcpy(&word, bytes + at, sizeof word);
        if constexpr (std::endian::native == std::endian::big) word = __builtin_bswap64(word);
        word ^= pattern;
        const std::uint64_t hits = ~(((word & low_bits) + low_bits) | word | low_bits);
        places |= (hits * gather_top_bits >> 56U) << at;
    }
#endif
    return places;
}

/// The same for up to 64 bytes of the text, from `at`.
inline std::uint64_t places_of(char character, std::string_view text, std::size_t at) {
    const std::size_t left = text.size() - at;
    if (left >= mask_bytes) return places_of(character, text.data() + at);
    if (text.size() >= mask_bytes)
        return places_of(character, text.data() + text.size() - mask_bytes) >> (mask_bytes - left);
    std::array<char, mask_bytes> padded{};
    text.copy(padded.data(), left, at);
    return places_of(character, padded.data()) & ((std::uint64_t{1} << left) - 1);
}

/// Visits all of a text as words, which may overlap. Texts of one size that differ give different words.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_word(std::size_t size, Visit visit) {
    if (size >= 8) {
        for (std::size_t at = 0; at + 8 < size; at += 8) visit(std::uint64_t{}, at);
        visit(std::uint64_t{}, size - 8);
    } else if (size >= 4) {
        visit(std::uint32_t{}, 0);
        visit(std::uint32_t{}, size - 4);
    } else if (size > 0) {
        visit(std::uint8_t{}, 0);
        visit(std::uint8_t{}, size / 2);
        visit(std::uint8_t{}, size - 1);
    }
}

template <typename Word>
Word word_at(std::string_view text, std::size_t at) {
    Word word = 0;
    std::memcpy(&word, text.data() + at, sizeof word);
    return word;
}

inline bool equal_short(std::string_view first, std::string_view second) {
    if (first.size() != second.size()) return false;
    std::uint64_t differences = 0;
    for_each_word(first.size(), [&]<typename Word>(Word /*type*/, std::size_t at) {
        differences |= word_at<Word>(first, at) ^ word_at<Word>(second, at);
    });
    return differences == 0;
}

/// For a cache, where a collision costs only a miss. The high bits are the best mixed.
inline std::uint64_t hash_short(std::string_view text) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    std::uint64_t hash = text.size();
    for_each_word(text.size(), [&]<typename Word>(Word /*type*/, std::size_t at) {
        hash = (std::rotl(hash, 29) ^ word_at<Word>(text, at)) * golden_ratio;
    });
    return hash;
}

}  // namespace sextant
