#include "sextant/analysis/stacks/selection.hpp"

#include <algorithm>

namespace sextant::analysis {
namespace {

double part_within(const profile::Period& window, const std::vector<profile::Period>& periods) {
    if (periods.empty()) return 1;
    double part = 0;
    for (const auto& [from, to] : periods) {
        if (window.length() > 0) {
            part += std::max(0.0, std::min(to, window.to) - std::max(from, window.from)) / window.length();
        } else if (window.from >= from && window.from <= to) {
            return 1;
        }
    }
    return std::min(part, 1.0);
}

}  // namespace

OwnerTest only_rank(std::int64_t rank, std::optional<std::int64_t> launch) {
    return [=](const profile::StackOwner& owner) {
        return owner.rank == rank && owner.launch == launch.value_or(owner.launch);
    };
}

void visit_windows(const profile::Stacks& stacks, const StackFilter& filter,
                   const std::function<void(const profile::StackWindow&, double)>& visit) {
    for (const profile::StackWindow& window : filter.owners ? stacks.windows : stacks.of_all()) {
        if (filter.owners && !filter.owners(stacks.owners[window.owner])) continue;
        if (const double part = part_within(window.period, filter.periods); part > 0) visit(window, part);
    }
}

StackSelection select_stacks(const profile::Stacks& stacks, const StackFilter& filter) {
    StackSelection selection;
    std::vector<Weight> weights(stacks.stacks.size());
    double inside = 0;
    visit_windows(stacks, filter, [&](const profile::StackWindow& window, double part) {
        for (const profile::StackValue& one : window.values) {
            const Weight weight{one.value * part, one.samples * part};
            weights[one.stack] += weight;
            selection += weight;
            inside += weight.value * part;
        }
    });
    for (std::uint32_t stack = 0; stack < weights.size(); ++stack)
        if (weights[stack].value > 0) selection.stacks.push_back({weights[stack], stack});
    if (selection.value > 0) selection.inside_share = inside / selection.value;
    return selection;
}

std::vector<std::uint32_t> frames_of(const profile::Stacks& stacks, std::uint32_t stack) {
    std::vector<std::uint32_t> frames;
    for (; stack != profile::Stack::none; stack = stacks.stacks[stack].caller)
        frames.push_back(stacks.stacks[stack].frame);
    std::ranges::reverse(frames);
    return frames;
}

}  // namespace sextant::analysis
