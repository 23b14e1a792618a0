#pragma once

// How records and their fields are framed, written and read. records.hpp says what they mean.
//
// A journal is a sequence of records and has no header of its own. Integers are little-endian.
//
//   Offset  Bytes  Holds
//   0       4      The marker: 89 53 58 4a
//   4       1      The format version: 1
//   5       1      The type
//   6       2      N, the payload's length
//   8       4      The writer: a random number that one recorder puts on all its records
//   12      N      The payload
//   12 + N  4      CRC-32, as in zlib, of all the bytes before it in this record
//
// A payload is a sequence of fields. Each begins with a tag, an unsigned LEB128 number. An even tag, twice
// the field's key, is followed by a LEB128 value. An odd tag, twice the key plus one, is followed by a LEB128
// length and that many bytes of text, which need not be UTF-8. A list is text that holds LEB128 numbers, row
// after row.
//
// A reader skips types and keys that it does not know, so they are added without a new version. It refuses a
// later version. Where the bytes are not a whole record with a right checksum, it goes on at the next marker
// that begins one. The bytes between are lost: a writer was killed or the disk was full. If there is no such
// marker, the rest is a tail to try again later, from the end of the last good record.

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "journal/records.hpp"

namespace sextant::journal {

inline constexpr std::string_view marker = "\x89SXJ";
inline constexpr std::uint8_t format_version = 1;
inline constexpr std::size_t header_size = 12;
inline constexpr std::size_t checksum_size = 4;
inline constexpr std::size_t max_payload_size = 0xffff;

namespace detail {

inline constexpr auto crc_tables = [] {
    std::array<std::array<std::uint32_t, 256>, 4> tables{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
        std::uint32_t crc = byte;
        for (std::size_t bit = 1; bit <= 32; ++bit) {
            crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
            if (bit % 8 == 0) tables[bit / 8 - 1][byte] = crc;
        }
    }
    return tables;
}();

[[gnu::always_inline]] inline std::uint32_t load32(const char* at) {
    const auto* bytes = reinterpret_cast<const unsigned char*>(at);
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | std::uint32_t{bytes[3]} << 24;
}

inline void append32(std::string& out, std::uint32_t value) {
    for (int shift = 0; shift < 32; shift += 8) out += static_cast<char>(value >> shift);
}

inline void append_varint(std::string& out, std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
    out += static_cast<char>(value);
}

[[gnu::always_inline]] inline bool take_varint(const char*& at, const char* end, std::uint64_t& value) {
    value = 0;
    for (int shift = 0; at != end && shift < 64; shift += 7) {
        const auto byte = static_cast<unsigned char>(*at++);
        value |= std::uint64_t{byte & 0x7fU} << shift;
        if (byte < 0x80) return true;
    }
    return false;
}

// A tag of one byte and a number of up to seven, at once: a loop would guess each number's length wrong, and
// totals of many jobs read billions.
[[gnu::always_inline]] inline bool take_short_field(const char*& at, const char* end, std::uint64_t& tag,
                                                    std::uint64_t& value) {
    if (end - at < 8) return false;
    const std::uint64_t word = load32(at) | std::uint64_t{load32(at + 4)} << 32;
    const std::uint64_t last_bytes = ~word & 0x8080808080808000U;
    if ((word & 0x80U) != 0 || last_bytes == 0) return false;
    tag = word & 0x7fU;
    value = (word & (last_bytes ^ (last_bytes - 1))) >> 8 & 0x7f7f7f7f7f7f7f7fU;
    value = (value & 0x007f007f007f007fU) | (value & 0x7f007f007f007f00U) >> 1;
    value = (value & 0x00003fff00003fffU) | (value & 0x3fff00003fff0000U) >> 2;
    value = (value & 0x000000000fffffffU) | (value & 0x0fffffff00000000U) >> 4;
    at += (std::countr_zero(last_bytes) >> 3) + 1;
    return true;
}

}  // namespace detail

/// CRC-32, as in zlib.
inline std::uint32_t checksum(std::string_view bytes) {
    const auto& tables = detail::crc_tables;
    std::uint32_t crc = 0xffffffff;
    std::size_t at = 0;
    for (; at + 4 <= bytes.size(); at += 4) {
        crc ^= detail::load32(bytes.data() + at);
        crc = tables[3][crc & 0xff] ^ tables[2][crc >> 8 & 0xff] ^ tables[1][crc >> 16 & 0xff] ^
              tables[0][crc >> 24];
    }
    for (; at < bytes.size(); ++at)
        crc = tables[0][(crc ^ static_cast<unsigned char>(bytes[at])) & 0xff] ^ crc >> 8;
    return ~crc;
}

/// Numbers packed one after another, to be stored as text.
class List {
public:
    List& add(std::uint64_t value) {
        detail::append_varint(bytes_, value);
        return *this;
    }
    [[nodiscard]] const std::string& bytes() const { return bytes_; }

private:
    std::string bytes_;
};

/// Calls `visit(std::array<std::uint64_t, Width>)` for each row of a List. False if the last is not whole.
template <std::size_t Width, typename Visit>
bool read_rows(std::string_view list, Visit visit) {
    const char* const end = list.data() + list.size();
    for (const char* at = list.data(); at != end;) {
        std::array<std::uint64_t, Width> row{};
        for (std::uint64_t& value : row) {
            if (!detail::take_varint(at, end, value)) return false;
        }
        visit(row);
    }
    return true;
}

/// Builds a payload. `Key` is the enum of one record type's fields.
template <typename Key>
class Fields {
public:
    /// An unknown number is left out.
    Fields& number(Key key, std::optional<std::uint64_t> value) {
        if (!value) return *this;
        detail::append_varint(payload_, static_cast<std::uint64_t>(key) * 2);
        detail::append_varint(payload_, *value);
        return *this;
    }

    /// Empty text is left out, and so is text that the record has no room for.
    Fields& text(Key key, std::string_view value) {
        if (value.empty() || payload_.size() + value.size() > max_payload_size / 2) return *this;
        detail::append_varint(payload_, static_cast<std::uint64_t>(key) * 2 + 1);
        detail::append_varint(payload_, value.size());
        payload_ += value;
        return *this;
    }

    [[nodiscard]] const std::string& payload() const { return payload_; }

private:
    std::string payload_;
};

inline void append_record(std::string& out, Type type, std::uint32_t writer, std::string_view payload) {
    const std::size_t start = out.size();
    out += marker;
    detail::append32(out, format_version | static_cast<std::uint32_t>(type) << 8 |
                              static_cast<std::uint32_t>(payload.size()) << 16);
    detail::append32(out, writer);
    out += payload;
    detail::append32(out, checksum(std::string_view(out).substr(start)));
}

struct Record {
    std::uint8_t version = 0;
    Type type = Type::start;
    std::uint32_t writer = 0;
    std::string_view payload;
    std::size_t offset = 0;  ///< Of its marker, in the bytes searched.

    [[nodiscard]] std::size_t end() const { return offset + header_size + payload.size() + checksum_size; }
};

/// The first whole record with a right checksum at or after `from`. Bytes skipped to reach it are damage.
/// With none, the rest is a tail that may yet be completed: search from `from` again when the file has grown.
inline std::optional<Record> next_record(std::string_view bytes, std::size_t from,
                                         std::uint32_t (*crc32)(std::string_view) = checksum) {
    for (std::size_t at = bytes.find(marker, from); at != std::string_view::npos;
         at = bytes.find(marker, at + 1)) {
        if (bytes.size() - at < header_size + checksum_size) break;
        const std::uint32_t word = detail::load32(bytes.data() + at + 4);
        const std::size_t covered = header_size + (word >> 16);
        if (bytes.size() - at < covered + checksum_size) continue;
        if (crc32(bytes.substr(at, covered)) != detail::load32(bytes.data() + at + covered)) continue;
        return Record{static_cast<std::uint8_t>(word), static_cast<Type>(word >> 8 & 0xff),
                      detail::load32(bytes.data() + at + 8), bytes.substr(at + header_size, word >> 16), at};
    }
    return std::nullopt;
}

/// Calls `on_number(Key, std::uint64_t)` or `on_text(Key, std::string_view)` for each field, of which some
/// may be newer than `Key`. False if the payload is malformed.
template <typename Key, typename OnNumber, typename OnText>
bool read_fields(std::string_view payload, OnNumber on_number, OnText on_text) {
    const char* at = payload.data();
    const char* const end = at + payload.size();
    while (at != end) {
        std::uint64_t tag = 0;
        std::uint64_t value = 0;
        if (!detail::take_short_field(at, end, tag, value) &&
            !(detail::take_varint(at, end, tag) && detail::take_varint(at, end, value)))
            return false;
        const auto key = static_cast<Key>(tag / 2 <= 0xff ? tag / 2 : 0);
        if (tag % 2 == 0) {
            on_number(key, value);
            continue;
        }
        if (value > static_cast<std::uint64_t>(end - at)) return false;
        on_text(key, std::string_view(at, value));
        at += value;
    }
    return true;
}

/// Empty if it was left out.
template <typename Key>
std::string_view text_in(std::string_view payload, Key wanted) {
    std::string_view found;
    read_fields<Key>(
        payload, [](Key, std::uint64_t) {},
        [&](Key key, std::string_view text) { found = key == wanted ? text : found; });
    return found;
}

/// 0 if it was left out.
template <typename Key>
std::uint64_t number_in(std::string_view payload, Key wanted) {
    std::uint64_t found = 0;
    read_fields<Key>(
        payload, [&](Key key, std::uint64_t value) { found = key == wanted ? value : found; },
        [](Key, std::string_view) {});
    return found;
}

}  // namespace sextant::journal
