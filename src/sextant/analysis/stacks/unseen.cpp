#include "sextant/analysis/stacks/unseen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <string_view>

#include "sextant/analysis/stacks/choice.hpp"

namespace sextant::analysis {
namespace {

using profile::Frame, profile::FrameKind, profile::FrameOrigin;

struct Runtime {
    std::string_view library;  ///< How its file name starts.
    std::string_view hint;
};

constexpr std::array runtimes{
    Runtime{"libR.", "Stacks show R's own code and its libraries, but no R functions; Rprof() names those."},
    Runtime{"libjvm.",
            "Stacks show the JVM and its libraries, but no Java methods; Flight Recorder names those."},
    Runtime{"libjulia",
            "Stacks show Julia's runtime and libraries, but no Julia functions; @profile names those."},
};

/// What a stack's time tells, which follows from its caller's.
struct StackSight {
    std::uint32_t program = profile::Stack::none;   ///< A frame, as is the next.
    std::uint32_t compiled = profile::Stack::none;  ///< The innermost that is not the system's.
    std::uint8_t runtime = runtimes.size();
    bool has_own_line = false;
};

std::vector<StackSight> sights_of(const profile::Stacks& stacks) {
    std::vector<StackSight> of_frames;
    for (const Frame& frame : stacks.frames) {
        const auto index = static_cast<std::uint32_t>(of_frames.size());
        StackSight& sight = of_frames.emplace_back();
        sight.runtime = std::ranges::find_if(runtimes,
                                             [&](const Runtime& runtime) {
                                                 return frame.library.starts_with(runtime.library);
                                             }) -
                        runtimes.begin();
        if (frame.kind == FrameKind::program) {
            sight.program = index;
        } else if (frame.origin == FrameOrigin::own || frame.kind == FrameKind::python) {
            sight.has_own_line = true;
        } else if (frame.origin == FrameOrigin::library && !frame.library.empty()) {
            sight.compiled = index;
        }
    }
    std::vector<StackSight> sights;
    sights.reserve(stacks.stacks.size());
    for (const auto [caller, frame] : stacks.stacks) {
        StackSight sight = caller == profile::Stack::none ? StackSight() : sights[caller];
        const StackSight& own = of_frames[frame];
        sight.program = std::min(sight.program, own.program);
        if (own.compiled != profile::Stack::none) sight.compiled = own.compiled;
        sight.runtime = std::min(sight.runtime, own.runtime);
        sight.has_own_line = sight.has_own_line || own.has_own_line;
        sights.push_back(sight);
    }
    return sights;
}

/// An installed library has a version after its name.
bool may_be_built_by_user(std::string_view file) {
    return file.find(".so.") == std::string_view::npos;
}

}  // namespace

std::vector<std::string> unseen_in_stacks(const profile::Recording& recording) {
    constexpr double much = 0.25;
    if (!recording.cpu_stacks) return {};
    const profile::Stacks& stacks = *recording.cpu_stacks;
    const StackSelection all = select_stacks(stacks);
    if (all.samples < fewest_samples) return {};

    const std::vector<StackSight> sights = sights_of(stacks);
    // Generated code has no callers that could be found, so a runtime is known by its program.
    std::map<std::uint32_t, std::pair<std::uint8_t, double>> programs;
    std::map<std::uint32_t, double> without_lines;
    for (const WeightedStack& one : all.stacks) {
        const StackSight& sight = sights[one.stack];
        auto& [runtime, value] = programs.try_emplace(sight.program, runtimes.size(), 0).first->second;
        runtime = std::min(runtime, sight.runtime);
        value += one.value;
        const bool is_users =
            sight.program != profile::Stack::none && stacks.frames[sight.program].origin == FrameOrigin::own;
        if (is_users && !sight.has_own_line && sight.compiled != profile::Stack::none &&
            sight.runtime == runtimes.size())
            without_lines[sight.compiled] += one.value;
    }

    std::vector<std::string> hints;
    for (std::size_t index = 0; index < runtimes.size(); ++index) {
        double value = 0;
        for (const auto& [program, use] : programs) value += use.first == index ? use.second : 0;
        if (value >= much * all.value) hints.emplace_back(runtimes.at(index).hint);
    }
    if (std::ranges::count(recording.refusals, "lines", &profile::Refusal::source) > 0) return hints;

    std::set<std::string_view> with_lines;
    for (const Frame& frame : stacks.frames)
        if (frame.line != 0) with_lines.insert(frame.library);
    std::map<std::string_view, std::pair<double, double>> all_and_unnamed;
    for (const auto& [index, value] : without_lines) {
        const Frame& frame = stacks.frames[index];
        if (with_lines.contains(frame.library) || !may_be_built_by_user(frame.library)) continue;
        all_and_unnamed[frame.library].first += value;
        if (frame.kind == FrameKind::unnamed) all_and_unnamed[frame.library].second += value;
    }
    for (const auto& [file, time] : all_and_unnamed) {
        if (time.first < much * all.value) continue;
        hints.push_back(
            time.second > time.first / 2
                ? fmt::format(
                      "{} has no symbols. To see its functions, build it with -g and do not strip it.", file)
                : fmt::format(
                      "{} has no line numbers. To see them, build it with -g, which does not slow it.",
                      file));
    }
    return hints;
}

}  // namespace sextant::analysis
