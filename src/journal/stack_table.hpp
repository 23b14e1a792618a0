#pragma once

// Strings, frames and stacks are each written once by a writer, in `names` records, and numbered from 1.

#include <algorithm>
#include <map>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "journal/codec.hpp"
#include "journal/frames.hpp"

namespace sextant::journal {

struct FrameView {
    std::string_view function, file, library;
    std::uint32_t line = 0;
    FrameKind kind = FrameKind::native;
    FrameOrigin origin = FrameOrigin::library;

    auto operator<=>(const FrameView&) const = default;
};

/// A frame as it is stored: the numbers of its three strings, then its line, kind and origin.
using FrameRow = std::array<std::uint64_t, 6>;

/// Numbers the stacks of one writer, and makes the records that define them.
class StackTable {
public:
    /// Outermost first.
    using Frames = std::span<const FrameView* const>;

    /// Roughly, and never too few.
    [[nodiscard]] std::size_t bytes_to_add(Frames stack) const {
        std::size_t bytes = 0;
        std::uint32_t caller = 0;
        for (const FrameView* frame : stack) {
            const auto known = [&](std::string_view text) -> std::uint64_t {
                const auto found = strings_.find(text);
                bytes += found == strings_.end() ? text.size() + 3 : 0;
                return found == strings_.end() ? UINT32_MAX : found->second;
            };
            const auto row = frames_.find(row_of(*frame, known));
            const auto node =
                row == frames_.end() ? stacks_.end() : stacks_.find(key_of(caller, row->second));
            bytes += (row == frames_.end() ? 10 : 0) + (node == stacks_.end() ? 4 : 0);
            caller = node == stacks_.end() ? UINT32_MAX : node->second;
        }
        return bytes;
    }

    std::uint32_t add(Frames stack) {
        std::uint32_t caller = 0;
        for (const FrameView* frame : stack) {
            if (open_.payload().size() + new_frames_.bytes().size() + new_stacks_.bytes().size() > full_bytes)
                close_record();
            const FrameRow row = row_of(*frame, [this](std::string_view text) { return add_string(text); });
            const auto [known, is_new] = frames_.try_emplace(row, frames_.size() + 1);
            if (is_new) std::ranges::for_each(row, [this](std::uint64_t value) { new_frames_.add(value); });
            const auto [node, is_new_node] =
                stacks_.try_emplace(key_of(caller, known->second), stacks_.size() + 1);
            // Most often the caller is the stack just before, so how far back it lies is the smaller number.
            if (is_new_node) new_stacks_.add(node->second - caller).add(known->second);
            caller = node->second;
        }
        return caller;
    }

    /// The payloads that define what has been added since the last call.
    std::vector<std::string> take_records() {
        close_record();
        return std::exchange(records_, {});
    }

private:
    static constexpr std::size_t full_bytes = 16 << 10;
    static constexpr std::size_t longest_string = 1024;

    static std::uint64_t key_of(std::uint32_t caller, std::uint32_t frame) {
        return std::uint64_t{caller} << 32 | frame;
    }

    template <typename NumberOf>
    static FrameRow row_of(const FrameView& frame, NumberOf number_of) {
        const auto number = [&](std::string_view text) {
            return text.empty() ? 0 : number_of(text.substr(0, longest_string));
        };
        return {number(frame.function),
                number(frame.file),
                number(frame.library),
                frame.line,
                static_cast<std::uint64_t>(frame.kind),
                static_cast<std::uint64_t>(frame.origin)};
    }

    std::uint64_t add_string(std::string_view text) {
        const auto [known, is_new] = strings_.try_emplace(std::string(text), strings_.size() + 1);
        if (is_new) open_.text(Names::string, text);
        return known->second;
    }

    void close_record() {
        if (new_stacks_.bytes().empty()) return;
        records_.push_back(Fields<Names>()
                               .number(Names::first_string, written_[0] + 1)
                               .number(Names::first_frame, written_[1] + 1)
                               .number(Names::first_stack, written_[2] + 1)
                               .payload() +
                           std::exchange(open_, {})
                               .text(Names::frames, std::exchange(new_frames_, {}).bytes())
                               .text(Names::stacks, std::exchange(new_stacks_, {}).bytes())
                               .payload());
        written_ = {strings_.size(), frames_.size(), stacks_.size()};
    }

    std::map<std::string, std::uint32_t, std::less<>> strings_;
    std::map<FrameRow, std::uint32_t> frames_;
    std::unordered_map<std::uint64_t, std::uint32_t> stacks_;
    std::array<std::size_t, 3> written_{};
    Fields<Names> open_;
    List new_frames_, new_stacks_;
    std::vector<std::string> records_;
};

}  // namespace sextant::journal
