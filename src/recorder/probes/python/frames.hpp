#pragma once

// Follows the frames of a thread that goes on running.
//
// A Python call can take 50 ns, and a read takes thirty times that. So the frame that a thread's state names
// is often gone when we read it, and dropping those samples would hide the very functions that are called
// most. Instead, the data stack is copied in one piece, and the copy itself says which frame was running.
// A frame that lies elsewhere is read again until it is in use again.

#include "recorder/probes/python/code.hpp"

namespace sextant::recorder::python {

/// What a thread's state said, a moment ago.
struct Position {
    Address frame = 0;
    Address chunk = 0;
    Address top = 0;
};

struct Walk {
    std::vector<Frame> frames;
    bool is_too_deep = false;
    bool is_broken = false;  ///< The callers of the last frame were gone.
};

class FrameWalker {
public:
    FrameWalker(const Remote& remote, const Layout& layout)
        : remote_(remote), layout_(layout), codes_(remote, layout) {}

    void next_sample() { codes_.next_sample(); }
    Walk walk(const Position& position);

    static constexpr std::size_t most_frames = 128;

private:
    struct RawFrame {
        Address address = 0;
        Address caller = 0;
        Address code = 0;
        std::uint64_t instruction = 0;
        std::int32_t bytecode_copy = 0;
        std::uint8_t owner = 0;
        bool is_executing = false;  ///< False where the layout does not say.
    };
    struct KnownFrame {
        RawFrame raw;
        std::shared_ptr<const Code> code;  ///< Null in the frames that mark a call from C.
        std::int64_t instruction = 0;
        bool is_live = false;
        bool is_brief = false;  ///< It was seen out of use.

        /// Python's own tracebacks leave out the others too.
        bool is_shown() const;
        bool has_returned() const;
    };

    RawFrame parse(Address address, Bytes bytes) const;
    std::optional<KnownFrame> identify(const RawFrame& raw, bool is_innermost);
    void copy_data_stack(const Position& position);
    const KnownFrame* in_copy(Address address) const;
    Address shown_below(const KnownFrame* copied) const;
    std::optional<KnownFrame> read_live(Address address, bool is_innermost);
    Walk walk_from(Address address);
    bool stays_put(const KnownFrame& frame, int reads) const;

    const Remote& remote_;
    const Layout& layout_;
    CodeCache codes_;
    std::vector<std::byte> buffer_;
    std::vector<KnownFrame>
        copied_;            ///< The live frames of the data stack's last chunk, the outermost first.
    int restless_for_ = 0;  ///< Walks left in which to expect brief calls.
};

}  // namespace sextant::recorder::python
