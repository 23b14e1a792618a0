#include "recorder/probes/stacks/profiler/tally.hpp"

#include <algorithm>
#include <cmath>

namespace sextant::recorder {
namespace {

constexpr std::size_t most_nodes = 20'000;
constexpr std::size_t most_nodes_for_brief = 40'000;
constexpr std::size_t brief_length = 4;

// The same for most samples in one function.
std::size_t outline_key(const Path& path) {
    const auto python =
        std::find_if(path.rbegin(), path.rend(), [](const Location* one) { return one->python != nullptr; });
    const Location& leaf = python != path.rend() ? **python : *path.back();
    const void* owner =
        leaf.object != nullptr ? static_cast<const void*>(leaf.object) : leaf.frames.front()->function.data();
    const Count place =
        leaf.object != nullptr && leaf.object->code() == Code::program ? leaf.address / 64 : 0;
    return (std::hash<const void*>()(owner) + place) * 0x9e3779b97f4a7c15U >> 60;
}

}  // namespace

bool Tally::add(MaybeCount rank, const Path& path, Weight weight) {
    const std::size_t limit = path.size() <= 2              ? SIZE_MAX
                              : path.size() <= brief_length ? most_nodes_for_brief
                                                            : most_nodes;
    std::uint32_t stack = 0;
    for (Location* location : path) {
        auto found = ids_.find({stack, location});
        if (found == ids_.end()) {
            if (nodes_.size() >= limit) return false;
            found = ids_.emplace(Node{stack, location}, nodes_.size()).first;
            nodes_.push_back(found->first);
        }
        stack = found->second;
    }
    for (Location* location : path) location->weight_ns += weight.ns;
    slice_.by_stack[{rank, stack}].add(weight);
    slice_.outline[outline_key(path)] += weight.ns;
    slice_.samples += weight.samples;
    return true;
}

bool Tally::has_changed(Count window_ms, Count slice_ms) const {
    double apart = 0;
    double together = 0;
    for (std::size_t key = 0; key < slice_.outline.size(); ++key) {
        const double before = static_cast<double>(window_.outline[key]) / std::max<Count>(window_ms, 1);
        const double now = static_cast<double>(slice_.outline[key]) / std::max<Count>(slice_ms, 1);
        apart += std::abs(before - now);
        together += before + now;
    }
    const double expected = static_cast<double>(window_.samples * slice_ms) / std::max<Count>(window_ms, 1);
    const double samples = std::max<double>({static_cast<double>(slice_.samples), expected, 1});
    return window_ms > 0 && apart > together * (0.15 + (2 / std::sqrt(samples)));
}

void Tally::join_slice() {
    for (const auto& [stack, weight] : slice_.by_stack) window_.by_stack[stack].add(weight);
    std::ranges::transform(window_.outline, slice_.outline, window_.outline.begin(), std::plus<>());
    window_.samples += std::exchange(slice_, {}).samples;
}

void Tally::take_window(const Visit& visit) {
    Path path;
    for (const auto& [stack, weight] : std::exchange(window_, {}).by_stack) {
        path.clear();
        for (std::uint32_t node = stack.second; node != 0; node = nodes_[node].caller)
            path.push_back(nodes_[node].location);
        std::ranges::reverse(path);
        visit(stack.first, path, weight);
    }
    if (slice_.by_stack.empty()) *this = {};
}

}  // namespace sextant::recorder
