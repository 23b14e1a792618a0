#include "sextant/render/html/call_tree.hpp"

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <utility>

namespace sextant::render {
namespace {

using profile::Frame;
using profile::Stack;

/// For each frame, the one that stands for its function: with a file, if any has one.
std::vector<std::uint32_t> function_frames(const std::vector<Frame>& frames) {
    std::map<std::tuple<std::string_view, std::string_view, std::string_view>, std::uint32_t> known;
    std::vector<const std::uint32_t*> chosen;
    chosen.reserve(frames.size());
    for (std::uint32_t index = 0; index < frames.size(); ++index) {
        const Frame& frame = frames[index];
        const auto file = frame.kind == profile::FrameKind::python ? std::string_view(frame.file) : "";
        auto& first = known.try_emplace({frame.function, frame.library, file}, index).first->second;
        if (frames[first].file.empty() && !frame.file.empty()) first = index;
        chosen.push_back(&first);
    }
    std::vector<std::uint32_t> functions(frames.size());
    std::ranges::transform(chosen, functions.begin(), [](const std::uint32_t* first) { return *first; });
    return functions;
}

/// Grows the tree from its root, heaviest call first, so that the light stacks are never joined by function.
class CallPruner {
public:
    CallPruner(const profile::Stacks& stacks, std::vector<double> weights)
        : stacks_(stacks),
          functions_(function_frames(stacks.frames)),
          own_(std::move(weights)),
          total_(own_),
          first_callee_(own_.size(), Stack::none),
          next_(own_.size(), Stack::none),
          call_of_(own_.size(), Stack::none) {
        std::vector<std::uint32_t> outermost;
        for (auto stack = static_cast<std::uint32_t>(own_.size()); stack-- > 0;) {
            if (!(total_[stack] > 0)) continue;
            if (const std::uint32_t caller = stacks.stacks[stack].caller; caller != Stack::none) {
                total_[caller] += total_[stack];
                next_[stack] = std::exchange(first_callee_[caller], stack);
            } else {
                outermost.push_back(stack);
            }
        }
        tree_.calls.emplace_back();
        offer(0, outermost);
    }

    CallTree prune(std::size_t most_calls) && {
        double least = 0;
        while (!waiting_.empty() && tree_.calls.size() < most_calls) {
            const auto heaviest = waiting_.extract(waiting_.begin());
            keep(heaviest.mapped());
            least = heaviest.key();
        }
        std::map<std::uint32_t, std::uint32_t> rest_of;
        for (const auto& [weight, group] : waiting_) {
            const auto [rest, is_new] = rest_of.try_emplace(group.caller, tree_.calls.size());
            if (is_new) tree_.calls.push_back({.caller = group.caller});
            for (const std::uint32_t stack : group.stacks) call_of_[stack] = rest->second;
        }
        find_lines(waiting_.empty() ? 0 : least, most_calls);
        return std::move(tree_);
    }

private:
    struct Group {
        std::uint32_t caller = 0;
        std::vector<std::uint32_t> stacks;
    };

    [[nodiscard]] std::int64_t line_of(std::uint32_t stack) const {
        return stacks_.frames[stacks_.stacks[stack].frame].line;
    }

    void offer(std::uint32_t caller, const std::vector<std::uint32_t>& callees) {
        std::map<std::uint32_t, std::pair<double, Group>> by_function;
        for (const std::uint32_t stack : callees) {
            auto& [weight, group] = by_function[functions_[stacks_.stacks[stack].frame]];
            weight += total_[stack];
            group.caller = caller;
            group.stacks.push_back(stack);
        }
        for (auto& [function, weighed] : by_function) waiting_.insert(std::move(weighed));
    }

    void keep(const Group& group) {
        const auto call = static_cast<std::uint32_t>(tree_.calls.size());
        std::map<std::int64_t, double> by_line{{0, 0}};
        std::vector<std::uint32_t> callees;
        for (const std::uint32_t stack : group.stacks) {
            call_of_[stack] = call;
            if (const auto caller = stacks_.stacks[stack].caller;
                caller != Stack::none && line_of(caller) > 0)
                by_line[line_of(caller)] += total_[stack];
            for (auto callee = first_callee_[stack]; callee != Stack::none; callee = next_[callee])
                callees.push_back(callee);
        }
        const auto hottest = std::ranges::max_element(by_line, {}, [](auto& entry) { return entry.second; });
        const Frame& frame = stacks_.frames[functions_[stacks_.stacks[group.stacks.front()].frame]];
        tree_.calls.push_back({group.caller, &frame, hottest->first});
        offer(call, callees);
    }

    void find_lines(double least, std::size_t most_lines) {
        using Key = std::pair<std::uint32_t, std::int64_t>;
        const auto key_of = [&](std::uint32_t stack) {
            return Key(call_of_[stack], tree_.calls[call_of_[stack]].frame != nullptr ? line_of(stack) : 0);
        };
        std::map<Key, double> weights;
        for (std::uint32_t stack = 0; stack < own_.size(); ++stack) {
            if (!(total_[stack] > 0)) continue;
            if (call_of_[stack] == Stack::none) call_of_[stack] = call_of_[stacks_.stacks[stack].caller];
            if (own_[stack] > 0) weights[key_of(stack)] += own_[stack];
        }
        if (weights.size() > most_lines) {
            std::vector<double> sorted;
            sorted.reserve(weights.size());
            for (const auto& [key, weight] : weights) sorted.push_back(weight);
            std::ranges::sort(sorted, std::greater());
            least = std::max(least, sorted[most_lines]);
        }
        std::map<Key, std::uint32_t> places;
        tree_.line_of_stack.resize(own_.size());
        for (std::uint32_t stack = 0; stack < own_.size(); ++stack) {
            if (!(own_[stack] > 0)) continue;
            Key key = key_of(stack);
            if (weights[key] <= least) key.second = 0;
            const auto [place, is_new] = places.try_emplace(key, tree_.lines.size());
            if (is_new) tree_.lines.push_back({key.first, key.second});
            tree_.line_of_stack[stack] = place->second;
        }
    }

    const profile::Stacks& stacks_;
    std::vector<std::uint32_t> functions_;
    std::vector<double> own_;
    std::vector<double> total_;
    std::vector<std::uint32_t> first_callee_;
    std::vector<std::uint32_t> next_;
    std::vector<std::uint32_t> call_of_;
    std::multimap<double, Group, std::greater<>> waiting_;
    CallTree tree_;
};

}  // namespace

CallTree prune_stacks(const profile::Stacks& stacks, std::vector<double> weights, std::size_t most_calls) {
    return CallPruner(stacks, std::move(weights)).prune(most_calls);
}

}  // namespace sextant::render
