#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "sextant/model/stacks.hpp"

namespace sextant::testing {

/// Builds stacks by hand. A second of CPU time is 50 samples.
struct MadeStacks : profile::Stacks {
    using Frame = profile::Frame;
    using Kind = profile::FrameKind;
    using Origin = profile::FrameOrigin;

    static Frame own(const std::string& function, int line, Kind kind = Kind::native) {
        return {function, "app.c", "app", line, kind, Origin::own};
    }
    static Frame inlined(const std::string& function, int line) { return own(function, line, Kind::inlined); }
    static Frame native(const std::string& function, const std::string& library,
                        Origin origin = Origin::library) {
        return {function, "", library, 0, Kind::native, origin};
    }
    static Frame python(const std::string& function, int line, const std::string& package = "") {
        return {function,     package.empty() ? "app.py" : package + "/core.py", package, line,
                Kind::python, package.empty() ? Origin::own : Origin::library};
    }
    static Frame kernel() { return {.function = "(kernel)", .kind = Kind::kernel}; }

    /// What is added from now on belongs to it.
    void begin_window(std::optional<std::int64_t> rank, double from, double to) {
        owners.push_back({.rank = rank, .launch = rank ? 1 : 0});
        windows.push_back({static_cast<std::uint32_t>(owners.size() - 1), {from, to}, {}});
    }

    void add(double cpu_s, std::vector<Frame> path) {
        if (windows.empty()) begin_window({}, 0, 10);
        path.insert(path.begin(), {.function = "app", .kind = Kind::program});
        std::uint32_t stack = profile::Stack::none;
        for (const Frame& frame : path) {
            const auto index = static_cast<std::uint32_t>(std::ranges::find(frames, frame) - frames.begin());
            if (index == frames.size()) frames.push_back(frame);
            const auto same = [&](profile::Stack one) { return one.caller == stack && one.frame == index; };
            const auto next = static_cast<std::uint32_t>(std::ranges::find_if(stacks, same) - stacks.begin());
            if (next == stacks.size()) stacks.push_back({stack, index});
            stack = next;
        }
        windows.back().values.push_back({stack, static_cast<std::uint32_t>(cpu_s * 50), cpu_s});
    }
};

}  // namespace sextant::testing
