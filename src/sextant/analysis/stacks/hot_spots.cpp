#include "sextant/analysis/stacks/hot_spots.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <string_view>
#include <tuple>
#include <unordered_map>

#include "sextant/analysis/stacks/sites.hpp"

namespace sextant::analysis {
namespace {

using profile::Frame, profile::FrameKind, profile::FrameOrigin;
constexpr std::uint32_t no_frame = profile::Stack::none;

constexpr double next_to_nothing = 0.1;  // Of a function's time.
constexpr double notable_part = 0.05;
// Less than half, as a sample often lands on the instruction after the one that took the time.
constexpr double much_inlined = 1.0 / 3;
constexpr std::size_t most_workers = 4;

constexpr std::uint64_t pair_key(std::uint32_t first, std::uint32_t second) {
    return (std::uint64_t{first} << 32U) | second;
}

/// A compiled function, or one of the user's that is inlined there.
struct InlineNode {
    std::uint32_t parent = no_frame;
    std::uint32_t frame = 0;
    double with_lines = 0;  ///< Without a line, what was inlined is unknown too.
    double itself = 0;
    int notable_children = 0;
    bool a_child_divides = false;
    bool divides = false;  ///< Its children are rows.
};

struct RowTally : Weight {
    using ByFrame = std::vector<std::pair<std::uint32_t, double>>;  ///< A frame may occur many times.

    ByFrame lines;
    ByFrame inlined;
    ByFrame called;
    ByFrame workers;
};

class HotSpotFinder {
public:
    HotSpotFinder(const profile::Stacks& stacks, const StackSelection& selection, Grouping grouping)
        : frames_(stacks.frames),
          grouping_(grouping),
          total_(selection.value),
          sites_(find_sites(stacks, selection, grouping)) {}

    std::vector<HotSpot> find() {
        weigh_inlined_functions();
        if (grouping_ == Grouping::places) find_lines_that_stand_alone();
        // A row is numbered as its function or, after those, as its line.
        std::unordered_map<std::size_t, RowTally> rows;
        std::vector<std::pair<std::uint32_t, std::uint32_t>> frames_of_sites(sites_.sites.size(),
                                                                             {no_frame, no_frame});
        for (const SiteUse& use : sites_.uses) {
            if (const std::uint32_t line = lone_line_of(use); line != no_frame) {
                add(rows[frames_.size() + line], use, sites_.sites[use.site].frame, no_frame);
                continue;
            }
            auto& frames = frames_of_sites[use.site];
            if (frames.first == no_frame) frames = row_and_inlined(use.site);
            add(rows[id_of(frames.first)], use, frames.first, frames.second);
        }
        std::vector<HotSpot> spots;
        spots.reserve(rows.size());
        for (auto& [number, row] : rows) {
            for (RowTally::ByFrame* values : {&row.lines, &row.inlined, &row.called, &row.workers})
                add_up(*values);
            spots.push_back(finish(row));
        }
        std::ranges::sort(spots, [](const HotSpot& a, const HotSpot& b) {
            return std::tie(b.value, a.frame.function, a.frame.file, a.frame.line, a.frame.library) <
                   std::tie(a.value, b.frame.function, b.frame.file, b.frame.line, b.frame.library);
        });
        return spots;
    }

private:
    [[nodiscard]] std::uint32_t id_of(std::uint32_t frame) const { return sites_.functions[frame].id; }
    [[nodiscard]] bool is_own(std::uint32_t frame) const { return sites_.functions[frame].own; }

    /// The compiled function, and then the user's own that are inlined there, outermost first.
    [[nodiscard]] std::vector<std::uint32_t> chain_of(std::uint32_t site) const {
        constexpr std::size_t deepest = 256;  // Keeps a damaged file from taking quadratic time.
        std::vector<std::uint32_t> chain;
        for (std::size_t depth = 0; site != no_frame && depth < deepest; ++depth) {
            const auto [into, frame] = sites_.sites[site];
            if (into == no_frame || is_own(frame) || depth + 1 == deepest) chain.push_back(frame);
            site = into;
        }
        std::ranges::reverse(chain);
        return chain;
    }

    std::uint32_t node_of(std::uint32_t parent, std::uint32_t frame) {
        const auto [node, is_new] = node_ids_.try_emplace(pair_key(parent, id_of(frame)), nodes_.size());
        if (is_new) nodes_.push_back({parent, frame});
        return node->second;
    }

    /// At -O2 static functions vanish into their callers, which would leave one row: main.
    void weigh_inlined_functions() {
        std::vector<double> values(sites_.sites.size());
        for (const SiteUse& use : sites_.uses) values[use.site] += use.value;
        for (std::uint32_t site = 0; site < values.size(); ++site) {
            if (values[site] == 0 || frames_[sites_.sites[site].frame].line == 0) continue;
            std::uint32_t node = no_frame;
            for (const std::uint32_t frame : chain_of(site)) {
                node = node_of(node, frame);
                nodes_[node].with_lines += values[site];
            }
            nodes_[node].itself += values[site];
        }
        for (std::size_t index = nodes_.size(); index-- > 0;) {
            InlineNode& node = nodes_[index];
            const bool passes_on = node.itself <= next_to_nothing * node.with_lines &&
                                   (node.notable_children > 1 || node.a_child_divides);
            node.divides = passes_on || frames_[node.frame].function == "main" || !is_own(node.frame);
            if (node.parent == no_frame) continue;
            InlineNode& parent = nodes_[node.parent];
            if (node.with_lines < notable_part * parent.with_lines) continue;
            ++parent.notable_children;
            parent.a_child_divides = parent.a_child_divides || node.divides;
        }
    }

    std::pair<std::uint32_t, std::uint32_t> row_and_inlined(std::uint32_t site) {
        const std::vector<std::uint32_t> chain = chain_of(site);
        std::size_t depth = 0;
        std::uint32_t node = node_of(no_frame, chain[0]);
        while (depth + 1 < chain.size() && nodes_[node].divides) node = node_of(node, chain[++depth]);
        const std::uint32_t inlined = depth + 1 < chain.size() ? chain.back() : sites_.sites[site].frame;
        return {chain[depth], inlined == chain[depth] ? no_frame : inlined};
    }

    /// A script's top level is no function to its author, so there any heavy line does.
    void find_lines_that_stand_alone() {
        std::vector<std::pair<double, double>> all_and_called(frames_.size());
        for (const SiteUse& use : sites_.uses) {
            auto& [all, called] = all_and_called[sites_.sites[use.site].frame];
            all += use.value;
            if (use.entry != no_frame) called += use.value;
        }
        std::vector<bool> has_lone_line(frames_.size());
        for (std::uint32_t frame = 0; frame < frames_.size(); ++frame) {
            const auto [all, called] = all_and_called[frame];
            if (all >= notable_part * total_ && is_own(frame) && frames_[frame].line != 0 &&
                (called > all / 2 || frames_[frame].function == "<module>"))
                has_lone_line[id_of(frame)] = stands_alone_[frame] = true;
        }
        for (const SiteUse& use : sites_.uses) {
            const std::uint32_t frame = sites_.sites[use.site].frame;
            if (use.entry == no_frame || !has_lone_line[id_of(frame)] || frames_[frame].line == 0) continue;
            std::uint32_t& line =
                calling_lines_.try_emplace(pair_key(id_of(frame), id_of(use.entry)), frame).first->second;
            if (line != frame) line = no_frame;
        }
    }

    /// A call from an unknown line goes with the only line that is known to make it.
    [[nodiscard]] std::uint32_t lone_line_of(const SiteUse& use) const {
        std::uint32_t frame = sites_.sites[use.site].frame;
        if (frames_[frame].line == 0 && use.entry != no_frame) {
            const auto known = calling_lines_.find(pair_key(id_of(frame), id_of(use.entry)));
            if (known != calling_lines_.end()) frame = known->second;
        }
        return frame != no_frame && stands_alone_[frame] ? frame : no_frame;
    }

    void add(RowTally& row, const SiteUse& use, std::uint32_t frame, std::uint32_t inlined) const {
        row += use;
        row.lines.emplace_back(frame, use.value);
        if (inlined != no_frame) row.inlined.emplace_back(inlined, use.value);
        if (use.entry == no_frame) return;
        row.called.emplace_back(frames_[use.entry].kind == FrameKind::python ? use.entry : use.worker,
                                use.value);
        row.workers.emplace_back(use.worker, use.value);
    }

    /// Leaves each frame once, and those of one function together.
    void add_up(RowTally::ByFrame& values) const {
        std::ranges::stable_sort(values, {},
                                 [this](const auto& one) { return pair_key(id_of(one.first), one.first); });
        std::size_t kept = 0;
        for (const auto& one : values) {
            if (kept > 0 && values[kept - 1].first == one.first) {
                values[kept - 1].second += one.second;
            } else {
                values[kept++] = one;
            }
        }
        values.resize(kept);
    }

    /// Each function once, heaviest first.
    [[nodiscard]] std::vector<HotPart> by_function(const RowTally::ByFrame& values, double whole,
                                                   std::size_t most) const {
        struct Sum {
            double value = 0;
            std::pair<bool, double> hottest{false, -1};
            std::uint32_t frame = 0;
        };
        std::vector<Sum> sums;
        for (const auto& [frame, value] : values) {
            if (sums.empty() || id_of(sums.back().frame) != id_of(frame)) sums.emplace_back();
            Sum& sum = sums.back();
            sum.value += value;
            if (const std::pair heat(frames_[frame].line != 0, value); heat > sum.hottest)
                sum = {sum.value, heat, frame};
        }
        std::ranges::stable_sort(sums, std::greater(), &Sum::value);
        std::vector<HotPart> parts;
        for (const Sum& sum : std::span(sums).first(std::min(most, sums.size())))
            parts.push_back({frames_[sum.frame], sum.value / whole});
        return parts;
    }

    [[nodiscard]] std::optional<HotPart> main_library(const RowTally& row) const {
        const auto library_of = [this](std::uint32_t frame) -> std::string_view {
            return frames_[frame].origin == FrameOrigin::mpi ? std::string_view("MPI")
                                                             : frames_[frame].library;
        };
        std::map<std::string_view, double> libraries;
        for (const auto& [frame, value] : row.called) libraries[library_of(frame)] += value;
        for (const auto& [library, value] : libraries) {
            if (value <= row.value / 2) continue;
            RowTally::ByFrame within;
            for (const auto& one : row.called)
                if (library_of(one.first) == library) within.push_back(one);
            return HotPart{by_function(within, row.value, 1).front().frame, value / row.value};
        }
        return std::nullopt;
    }

    [[nodiscard]] HotSpot finish(const RowTally& row) const {
        HotSpot spot;
        spot += row;
        spot.share = row.value / total_;
        spot.frame = by_function(row.lines, row.value, 1).front().frame;
        if (grouping_ == Grouping::places && spot.frame.kind == FrameKind::unnamed &&
            !spot.frame.library.empty())
            spot.frame.function = "(no symbols)";
        for (const auto& [frame, value] : row.lines) {
            if (frames_[frame].line == spot.frame.line && frames_[frame].file == spot.frame.file)
                spot.line_share += value / row.value;
        }
        for (HotPart& part : by_function(row.inlined, row.value, 1))
            if (part.share >= much_inlined) spot.inlined = std::move(part);
        spot.called = main_library(row);
        spot.workers = by_function(row.workers, row.value, most_workers);
        return spot;
    }

    const std::vector<Frame>& frames_;
    Grouping grouping_;
    double total_;
    Sites sites_;
    std::vector<InlineNode> nodes_;  ///< Parents first.
    std::unordered_map<std::uint64_t, std::uint32_t> node_ids_;
    std::vector<bool> stands_alone_ = std::vector<bool>(frames_.size());
    /// By the function and the one that it calls; no frame if there are several.
    std::unordered_map<std::uint64_t, std::uint32_t> calling_lines_;
};

}  // namespace

std::vector<HotSpot> hot_functions(const profile::Stacks& stacks, const StackSelection& selection) {
    return HotSpotFinder(stacks, selection, Grouping::functions).find();
}

std::vector<HotSpot> hot_places(const profile::Stacks& stacks, const StackSelection& selection) {
    return HotSpotFinder(stacks, selection, Grouping::places).find();
}

}  // namespace sextant::analysis
