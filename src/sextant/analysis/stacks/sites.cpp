#include "sextant/analysis/stacks/sites.hpp"

#include <array>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace sextant::analysis {
namespace {

using profile::FrameKind, profile::FrameOrigin, profile::Stack;

struct SiteHash {
    std::size_t operator()(const std::array<std::uint32_t, 3>& key) const {
        constexpr std::size_t odd = 0x9e3779b97f4a7c15;
        return (((key[0] * odd) + key[1]) * odd) + key[2];
    }
    std::size_t operator()(const std::pair<std::string_view, std::string_view>& key) const {
        const std::hash<std::string_view> hash;
        return (hash(key.first) * 31) + hash(key.second);
    }
};

std::vector<FunctionOfFrame> identify_functions(const std::vector<profile::Frame>& frames,
                                                Grouping grouping) {
    std::unordered_map<std::pair<std::string_view, std::string_view>, std::uint32_t, SiteHash> ids;
    std::vector<FunctionOfFrame> functions;
    std::vector<bool> own(frames.size());
    for (const profile::Frame& frame : frames) {
        const bool by_library =
            grouping == Grouping::places && frame.kind == FrameKind::unnamed && !frame.library.empty();
        const std::string_view name = by_library ? std::string_view() : frame.function;
        const std::string_view home = frame.kind == FrameKind::python ? frame.file : frame.library;
        const std::uint32_t id = ids.try_emplace({name, home}, ids.size()).first->second;
        if (frame.origin == FrameOrigin::own && frame.kind != FrameKind::program) own[id] = true;
        functions.push_back({id});
    }
    for (FunctionOfFrame& function : functions) function.own = own[function.id];
    return functions;
}

/// What the walk needs of a frame, small enough to stay in the cache.
struct FrameRole {
    std::uint8_t claim = 0;  ///< Time is charged to the innermost frame with the highest.
    bool inlined = false;
    bool omitted = false;
    bool serves = false;
};

std::vector<FrameRole> roles_of(const std::vector<profile::Frame>& frames,
                                const std::vector<FunctionOfFrame>& functions, Grouping grouping) {
    std::vector<FrameRole> roles;
    for (std::size_t index = 0; index < frames.size(); ++index) {
        const FrameKind kind = frames[index].kind;
        const bool own = grouping == Grouping::places && functions[index].own;
        roles.push_back(
            {.claim = static_cast<std::uint8_t>((own ? 2 : 0) + (kind == FrameKind::python ? 1 : 0)),
             .inlined = kind == FrameKind::inlined,
             .omitted = kind == FrameKind::omitted,
             .serves = kind == FrameKind::kernel || frames[index].origin == FrameOrigin::system});
    }
    return roles;
}

/// Follows from the caller's, so that no stack is walked.
struct StackCharge {
    std::uint32_t innermost = Stack::none;  ///< A site, as is the next.
    std::uint32_t charged = Stack::none;
    std::uint32_t entry = Stack::none;
    std::uint32_t worker = Stack::none;
    std::uint8_t claim = 0;
};

}  // namespace

Sites find_sites(const profile::Stacks& stacks, const StackSelection& selection, Grouping grouping) {
    Sites found{.functions = identify_functions(stacks.frames, grouping)};
    const std::vector<FrameRole> roles = roles_of(stacks.frames, found.functions, grouping);
    for (std::uint32_t frame = 0; frame < stacks.frames.size(); ++frame)
        found.sites.push_back({.frame = frame});

    std::unordered_map<std::uint64_t, std::uint32_t> inlined_sites;
    const auto inlined_site = [&](std::uint32_t into, std::uint32_t frame) {
        const auto [site, is_new] =
            inlined_sites.try_emplace((std::uint64_t{into} << 32U) | frame, found.sites.size());
        if (is_new) found.sites.push_back({into, frame});
        return site->second;
    };
    std::vector<StackCharge> charges(selection.stacks.empty() ? 0 : selection.stacks.back().stack + 1);
    for (std::size_t index = 0; index < charges.size(); ++index) {
        const auto [caller, frame] = stacks.stacks[index];
        const FrameRole role = roles[frame];
        StackCharge charge = caller == Stack::none ? StackCharge() : charges[caller];
        charge.innermost = role.inlined ? inlined_site(charge.innermost, frame) : frame;
        if (role.claim >= charge.claim) {
            charge = {.innermost = charge.innermost, .charged = charge.innermost, .claim = role.claim};
        } else if (!role.inlined && !role.omitted) {
            if (charge.entry == Stack::none) charge.entry = frame;
            if (charge.worker == Stack::none || !role.serves) charge.worker = frame;
        }
        charges[index] = charge;
    }

    std::unordered_map<std::array<std::uint32_t, 3>, std::size_t, SiteHash> uses;
    for (const WeightedStack& one : selection.stacks) {
        StackCharge charge = charges[one.stack];
        // What was too rare to keep may be the time of a function that is called, and so is nobody's own.
        if (grouping == Grouping::functions && roles[stacks.stacks[one.stack].frame].omitted)
            charge = {.charged = charge.innermost};
        const auto [use, is_new] =
            uses.try_emplace({charge.charged, charge.entry, charge.worker}, uses.size());
        if (is_new) found.uses.push_back({{}, charge.charged, charge.entry, charge.worker});
        found.uses[use->second] += one;
    }
    return found;
}

}  // namespace sextant::analysis
