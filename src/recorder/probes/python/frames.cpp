#include "recorder/probes/python/frames.hpp"

namespace sextant::recorder::python {
namespace {

enum Owner : std::uint8_t { by_thread, by_generator, by_frame_object, by_interpreter, by_c_stack };

constexpr Address chunk_header_size = 24;
constexpr Address most_of_a_chunk = 64 << 10;
/// For the frames pushed since the thread's state was read.
constexpr Address room_above_top = 1536;
constexpr int reads_of_a_frame = 8;
constexpr int restless_walks = 32;

}  // namespace

bool FrameWalker::KnownFrame::is_shown() const {
    return code && (raw.owner == by_generator || instruction >= code->first_traceable);
}

bool FrameWalker::KnownFrame::has_returned() const {
    return code && !raw.is_executing && instruction >= 0 && instruction < std::ssize(code->returns) &&
           code->returns[instruction];
}

FrameWalker::RawFrame FrameWalker::parse(Address address, Bytes bytes) const {
    const FrameLayout& fields = layout_.frame;
    constexpr Address tag_bits = 3;
    RawFrame raw{.address = address,
                 .caller = member(bytes, fields.caller),
                 .code = member(bytes, fields.code) & ~tag_bits,
                 .bytecode_copy = member<std::int32_t>(bytes, fields.bytecode_copy),
                 .owner = member<std::uint8_t>(bytes, fields.owner)};
    if (layout_.has_data_stack()) {
        raw.instruction = member(bytes, fields.instruction);
        // The height of its stack is saved before it calls Python code directly, and before it ends.
        raw.is_executing = member<std::int32_t>(bytes, fields.stack_top) == -1;
    } else {
        const int instruction = std::max(0, member<std::int32_t>(bytes, fields.instruction));
        raw.instruction = layout_.minor == 9 ? instruction / 2 : instruction;
        raw.is_executing = member<std::int8_t>(bytes, fields.state) == fields.executing;
    }
    return raw;
}

std::optional<FrameWalker::KnownFrame> FrameWalker::identify(const RawFrame& raw, bool is_innermost) {
    if (raw.owner == by_interpreter || raw.owner == by_c_stack) return KnownFrame{raw, nullptr, 0, true};
    if (raw.owner > by_generator || raw.code == 0) return std::nullopt;
    KnownFrame frame{raw, codes_.at(raw.code, is_innermost ? 0 : raw.address * 31 + raw.instruction)};
    if (!frame.code) return std::nullopt;
    if (!layout_.has_data_stack()) {
        frame.instruction = static_cast<std::int64_t>(raw.instruction);
        frame.is_live = raw.is_executing;
        return frame;
    }
    const Address start = raw.bytecode_copy == 0
                              ? raw.code + layout_.code.size
                              : codes_.copy_of_bytecode(raw.code, raw.bytecode_copy, raw.instruction);
    frame.instruction = static_cast<std::int64_t>(raw.instruction - start) / 2;
    if (frame.instruction < -1 || frame.instruction >= frame.code->instructions) return std::nullopt;
    // A generator forgets its caller when it yields.
    frame.is_live = raw.owner == by_generator ? raw.caller != 0 || raw.is_executing : !frame.has_returned();
    return frame;
}

void FrameWalker::copy_data_stack(const Position& position) {
    copied_.clear();
    const Address used = position.top - position.chunk;
    if (position.chunk == 0 || used > most_of_a_chunk) return;
    buffer_.resize(used + room_above_top);
    const Bytes bytes = remote_.copy(position.chunk, buffer_);

    // From 3.14 a frame drops its code when it ends. Before, it stays as it was until it is overwritten.
    const bool ended_frames_stay = layout_.frame.stack_top != absent;
    std::size_t live = 0;
    bool is_chain_unbroken = true;
    // The first chunk leaves its first word unused.
    Address offset = chunk_header_size + (member(bytes, 0) == 0 ? 8 : 0);
    while (offset + layout_.frame.size <= bytes.size()) {
        const RawFrame raw = parse(position.chunk + offset, bytes.subspan(offset));
        const bool was_in_use = raw.address <= position.frame && position.frame < position.top;
        if (raw.owner != by_thread || (!is_chain_unbroken && !was_in_use && !raw.is_executing)) break;
        auto frame = identify(raw, raw.address == position.frame);
        if (!frame) break;
        offset += frame->code->frame_size;

        if (ended_frames_stay && !raw.is_executing) {
            // One that an exception ended looks like one that is calling.
            const bool caller_goes_on =
                !copied_.empty() && copied_.back().raw.is_executing && raw.address >= position.top;
            if (frame->has_returned() || caller_goes_on) is_chain_unbroken = false;
        } else {
            is_chain_unbroken = true;
        }
        copied_.push_back(std::move(*frame));
        const bool is_linked = raw.caller != 0 || copied_.size() == 1;
        if (is_chain_unbroken && is_linked && copied_.back().is_shown()) live = copied_.size();
    }
    copied_.resize(live);
}

const FrameWalker::KnownFrame* FrameWalker::in_copy(Address address) const {
    const auto found =
        std::ranges::lower_bound(copied_, address, {}, [](const KnownFrame& f) { return f.raw.address; });
    return found != copied_.end() && found->raw.address == address ? &*found : nullptr;
}

/// If it does not come back into use, this gives what it was last.
std::optional<FrameWalker::KnownFrame> FrameWalker::read_live(Address address, bool is_innermost) {
    std::optional<KnownFrame> first;
    for (int i = 0; i < reads_of_a_frame; ++i) {
        Scratch scratch;
        const Bytes bytes = remote_.structure(address, layout_.frame.size, scratch);
        if (bytes.empty()) break;
        auto frame = identify(parse(address, bytes), is_innermost);
        if (frame) frame->is_brief = i > 0 || !frame->is_live;
        if (frame && frame->is_live) return frame;
        restless_for_ = restless_walks;
        if (!first) first = std::move(frame);
    }
    return first;
}

bool FrameWalker::stays_put(const KnownFrame& frame, int reads) const {
    for (int i = 0; i < reads; ++i) {
        Scratch scratch;
        const RawFrame now = parse(0, remote_.structure(frame.raw.address, layout_.frame.size, scratch));
        if (now.code != frame.raw.code || now.instruction != frame.raw.instruction) return false;
    }
    return true;
}

/// The next frame outwards in the copy that must be part of the stack, or 0.
Address FrameWalker::shown_below(const KnownFrame* copied) const {
    while (copied != copied_.data()) {
        if ((--copied)->is_shown()) return copied->raw.address;
    }
    return 0;
}

Walk FrameWalker::walk(const Position& position) {
    if (restless_for_ > 0) --restless_for_;
    copy_data_stack(position);
    const bool is_on_data_stack = position.frame >= position.chunk && position.frame < position.top;
    if (copied_.empty()) return walk_from(position.frame);
    if (!is_on_data_stack) {
        // It is a generator's, which the copy does not show; or it marked a call from C, and may have gone.
        Scratch scratch;
        const Bytes bytes = remote_.structure(position.frame, layout_.frame.size, scratch);
        if (!bytes.empty() && parse(position.frame, bytes).owner == by_generator)
            return walk_from(position.frame);
    }
    return walk_from(copied_.back().raw.address);
}

Walk FrameWalker::walk_from(Address address) {
    Walk walk;
    std::vector<Address> seen;
    Address expected = 0;
    bool callee_is_copied = false;
    bool callee_is_brief = false;
    bool callers_are_steady = false;
    bool is_live = true;
    while ((address != 0 || expected != 0) && seen.size() <= 4 * most_frames) {
        const KnownFrame* copied = in_copy(address);
        const bool is_lost = address == 0 || (!copied && std::ranges::find(seen, address) != seen.end());
        const auto frame = copied    ? *copied
                           : is_lost ? std::nullopt
                                     : read_live(address, walk.frames.empty());
        seen.push_back(address);
        // A frame whose variables are being freed is no longer a caller, though it may run their `__del__`.
        const bool is_astray = frame && frame->is_shown() && expected != 0 && frame->raw.owner == by_thread &&
                               address != expected && address != shown_below(in_copy(expected));
        if (!frame || is_astray) {
            if (expected == 0) break;
            // A call through C has returned since the copy, which still has the callers but for generators.
            address = expected;
            continue;
        }
        is_live = copied || frame->is_live;
        if (!frame->is_shown()) {
            address = frame->raw.caller;
            continue;
        }
        if (walk.frames.size() == most_frames) {
            walk.is_too_deep = true;
            return walk;
        }

        bool is_line_known = is_live;
        // Read at another moment than its callee, a caller may have gone on to another call.
        if (is_live && !walk.frames.empty() && !callers_are_steady && !(copied && callee_is_copied)) {
            is_line_known = callers_are_steady =
                !callee_is_brief && stays_put(*frame, restless_for_ > 0 ? 5 : 1);
            if (!is_line_known) restless_for_ = restless_walks;
        }
        const Code& code = *frame->code;
        walk.frames.push_back({code.function, is_line_known ? code.lines.line_of(frame->instruction) : 0});
        callee_is_copied = copied != nullptr;
        callee_is_brief = frame->is_brief;
        if (copied) expected = shown_below(copied);
        address = frame->raw.caller;
    }
    walk.is_broken = address != 0 || expected != 0 || !is_live;
    return walk;
}

}  // namespace sextant::recorder::python
