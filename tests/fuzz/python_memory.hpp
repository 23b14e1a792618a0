#pragma once

// A process's memory, saved as pieces: 8 bytes of address, 2 of size, and the bytes.

#include <algorithm>
#include <array>
#include <cstring>

#include "recorder/probes/python/interpreter.hpp"

namespace sextant::testing {

class PythonMemory {
public:
    /// The lowest addresses are tags. The first six hold these symbols' addresses.
    static constexpr std::array<std::string_view, 6> symbols{
        "_PyRuntime", "PyCode_Type", "Py_Version", "PyGC_Enable", "PyFrame_GetBack", "_Py_NegativeRefcount"};
    static constexpr std::uint64_t thread_tag = 7;
    static constexpr std::uint64_t traceback_tag = 8;

    struct Piece {
        std::uint64_t address = 0;
        std::string bytes;
    };
    std::vector<Piece> pieces;
    std::size_t reads = 0;

    explicit PythonMemory(std::string_view saved) {
        for (constexpr std::size_t head = 10; saved.size() >= head;) {
            Piece& piece = pieces.emplace_back();
            std::uint16_t size = 0;
            std::memcpy(&piece.address, saved.data(), 8);
            std::memcpy(&size, saved.data() + 8, 2);
            piece.bytes = saved.substr(head, size);
            saved.remove_prefix(head + piece.bytes.size());
        }
    }

    Piece* piece_at(std::uint64_t address) {
        const auto found = std::ranges::find(pieces, address, &Piece::address);
        return found == pieces.end() ? nullptr : &*found;
    }

    std::optional<std::uint64_t> tagged(std::uint64_t tag) {
        const Piece* piece = piece_at(tag);
        if (piece == nullptr || piece->bytes.size() != 8) return std::nullopt;
        std::uint64_t value = 0;
        std::memcpy(&value, piece->bytes.data(), 8);
        return value;
    }

    pid_t thread() { return static_cast<pid_t>(tagged(thread_tag).value_or(1)); }

    recorder::python::Found find_interpreter() {
        return recorder::python::find_interpreter(
            [this](std::uint64_t address, std::span<std::byte> into) { return read(address, into); },
            [this](std::string_view name) {
                return tagged(1 + (std::ranges::find(symbols, name) - symbols.begin()));
            });
    }

private:
    /// Pieces that overlap take turns, like memory that changes between reads.
    std::size_t read(std::uint64_t address, std::span<std::byte> into) {
        ++reads;
        for (std::size_t i = 0; i < pieces.size(); ++i) {
            const Piece& piece = pieces[(i + reads) % pieces.size()];
            const std::uint64_t offset = address - piece.address;
            if (offset >= piece.bytes.size()) continue;
            const std::size_t size = std::min<std::size_t>(into.size(), piece.bytes.size() - offset);
            std::copy_n(std::as_bytes(std::span(piece.bytes)).begin() + offset, size, into.begin());
            return size;
        }
        return 0;
    }
};

}  // namespace sextant::testing
