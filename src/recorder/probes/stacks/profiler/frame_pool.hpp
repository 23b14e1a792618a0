#pragma once

#include <set>
#include <unordered_set>

#include "journal/stack_table.hpp"
#include "recorder/system.hpp"

namespace sextant::recorder {

using journal::FrameKind;
using journal::FrameOrigin;
using Frame = journal::FrameView;

/// Keeps each frame and its texts once, so that equal frames have one address.
class FramePool {
public:
    const Frame* keep(Frame frame) {
        for (std::string_view* text : {&frame.function, &frame.file, &frame.library})
            *text = *texts_.emplace(*text).first;
        return &*frames_.insert(frame).first;
    }

private:
    std::unordered_set<std::string> texts_;
    std::set<Frame> frames_;
};

struct Weight {
    Count samples = 0, ns = 0;

    void add(const Weight& other) {
        samples += other.samples;
        ns += other.ns;
    }
};

}  // namespace sextant::recorder
