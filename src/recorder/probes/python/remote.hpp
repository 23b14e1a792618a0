#pragma once

// Copies of another process's memory. What could not be read is zero.

#include <algorithm>
#include <array>
#include <cstring>

#include "recorder/probes/python/interpreter.hpp"

namespace sextant::recorder::python {

using Address = std::uint64_t;
using Bytes = std::span<const std::byte>;

template <class T = Address>
T member(Bytes bytes, std::int64_t offset) {
    T value{};
    if (offset >= 0 && static_cast<std::size_t>(offset) + sizeof value <= bytes.size()) {
        std::memcpy(&value, bytes.data() + offset, sizeof value);
    }
    return value;
}

/// Holds the start of any structure that we read.
using Scratch = std::array<std::byte, 512>;

class Remote {
public:
    explicit Remote(ReadMemory read) : read_(std::move(read)) {}

    /// The part of `into` that was filled.
    Bytes copy(Address address, std::span<std::byte> into) const {
        constexpr Address first_page = 4096;
        constexpr Address end_of_user_space = Address{1} << 56;
        if (address < first_page || address >= end_of_user_space) return {};
        return into.first(std::min(read_(address, into), into.size()));
    }

    /// All of a structure, or nothing.
    Bytes structure(Address address, int size, Scratch& scratch) const {
        const auto wanted = std::min(static_cast<std::size_t>(size), scratch.size());
        const Bytes bytes = address % 8 == 0 ? copy(address, std::span(scratch).first(wanted)) : Bytes{};
        return bytes.size() == wanted ? bytes : Bytes{};
    }

    template <class T = Address>
    T value(Address address) const {
        std::array<std::byte, sizeof(T)> bytes{};
        return member<T>(copy(address, bytes), 0);
    }

private:
    ReadMemory read_;
};

}  // namespace sextant::recorder::python
