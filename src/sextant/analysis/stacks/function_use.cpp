#include "sextant/analysis/stacks/function_use.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "sextant/analysis/stacks/sites.hpp"
#include "sextant/base/text/unicode.hpp"

namespace sextant::analysis {
namespace {

/// For each stack, the frame of MPI or OpenMP in which it ends, if it does.
std::vector<std::uint32_t> waiting_frames(const profile::Stacks& stacks) {
    using profile::FrameKind, profile::FrameOrigin, profile::Stack;
    std::vector<std::uint32_t> waits(stacks.stacks.size(), Stack::none);
    for (std::size_t index = 0; index < waits.size(); ++index) {
        const auto [caller, place] = stacks.stacks[index];
        const profile::Frame& frame = stacks.frames[place];
        if (frame.origin == FrameOrigin::mpi || frame.origin == FrameOrigin::openmp) {
            waits[index] = place;
        } else if (caller != Stack::none &&
                   (frame.kind == FrameKind::kernel || frame.origin == FrameOrigin::system)) {
            waits[index] = waits[caller];
        }
    }
    return waits;
}

/// A script may have been moved or copied between two runs.
std::string last_of_path(const std::string& path) {
    return path.substr(path.rfind('/') + 1);
}

/// The user's program may have been built under another name, so only a library's counts.
FunctionUses::Key key_of_function(const profile::Frame& frame, bool own) {
    if (own) return {frame.function, ""};
    const bool is_python = frame.kind == profile::FrameKind::python;
    return {frame.function, is_python ? frame.library + '/' + last_of_path(frame.file) : frame.library};
}

}  // namespace

Weight FunctionUses::of(const Key& key) const {
    const auto found = functions.find(key);
    return found == functions.end() ? Weight() : Weight(found->second);
}

double FunctionUses::variance(const Key& key) const {
    const Weight own = of(key);
    if (own.samples >= 1) return own.value * own.value / own.samples;
    const double each = value / std::max(1.0, samples);
    return each * each;
}

FunctionUses function_uses(const profile::Stacks& stacks, const StackSelection& selection) {
    FunctionUses uses;
    uses += selection;
    const std::vector<std::uint32_t> waits = waiting_frames(stacks);
    std::map<std::uint32_t, Weight> waiting;
    StackSelection working;
    for (const WeightedStack& one : selection.stacks) {
        if (waits[one.stack] != profile::Stack::none) {
            waiting[waits[one.stack]] += one;
        } else {
            working.stacks.push_back(one);
            uses.work += one;
        }
    }
    for (const auto& [frame, weight] : waiting) {
        FunctionUse& use = uses.functions[{stacks.frames[frame].function, ""}];
        use += weight;
        use.frame = stacks.frames[frame];
        use.waits = true;
    }

    const Sites sites = find_sites(stacks, working, Grouping::places);
    std::map<std::pair<std::uint32_t, std::uint32_t>, Weight> lines;
    for (const SiteUse& use : sites.uses) {
        const std::uint32_t frame = sites.sites[use.site].frame;
        const bool is_call = stacks.frames[frame].function == "<module>" &&
                             use.entry != profile::Stack::none &&
                             stacks.frames[use.entry].kind == profile::FrameKind::python;
        lines[{frame, is_call ? use.entry : frame}] += use;
    }
    std::map<const FunctionUse*, std::pair<bool, double>> hottest;
    for (const auto& [frames, weight] : lines) {
        profile::Frame frame = stacks.frames[frames.second];
        if (frame.function == "_find_and_load") frame.function = "import";
        FunctionUse& use = uses.functions[key_of_function(frame, sites.functions[frames.second].own)];
        use += weight;
        frame.file = stacks.frames[frames.first].file;
        frame.line = stacks.frames[frames.first].line;
        if (const std::pair heat(frame.line != 0, weight.value); heat > hottest[&use]) {
            hottest[&use] = heat;
            use.frame = std::move(frame);
        }
    }
    return uses;
}

std::string describe_home(const profile::Frame& frame) {
    constexpr std::size_t longest = 32;
    if (frame.file.empty())
        return frame.kind == profile::FrameKind::unnamed ? "" : shorten(printable(frame.library), longest);
    const std::string file = shorten(printable(last_of_path(frame.file)), longest);
    return frame.line > 0 ? fmt::format("{}:{}", file, frame.line) : file;
}

std::string describe_function(const profile::Frame& frame) {
    const std::string name = shorten(printable(frame.function), 60);
    const std::string home = describe_home(frame);
    return home.empty() ? name : fmt::format("{} ({})", name, home);
}

}  // namespace sextant::analysis
