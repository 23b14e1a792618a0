#include "sextant/render/terminal/hot_places.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/render/terminal/code_names.hpp"
#include "sextant/render/terminal/text_chart.hpp"

namespace sextant::render {
namespace {

using analysis::HotPart, analysis::HotSpot;
using profile::Frame, profile::FrameKind, profile::FrameOrigin;

constexpr std::size_t share_width = 7;  // "  71%  "

/// The functions to list under a heavy row that only calls into a library; none if naming one says it all.
std::vector<HotPart> workers_to_list(const HotSpot& spot) {
    if (!spot.called || spot.share < 0.3 || library_name(spot.called->frame) == "importlib") return {};
    // The insides of a Python package seldom help the one who calls it.
    const double least_share = spot.called->frame.kind == FrameKind::python ? 0.25 : 0.08;
    std::vector<HotPart> workers = spot.workers;
    std::erase_if(workers, [&](const HotPart& worker) {
        return worker.share * spot.share < least_share || worker.frame.kind == FrameKind::kernel;
    });
    if (workers.size() == 1 && workers.front().frame.function == spot.called->frame.function) return {};
    return workers;
}

class PlacesBlock {
public:
    PlacesBlock(const analysis::PlacesSummary& summary, const Terminal& terminal)
        : summary_(summary),
          terminal_(terminal),
          room_(std::max<std::size_t>(terminal.width, 24) - share_width) {}

    std::string render() {
        if (summary_.places.empty()) return {};
        add_heading();
        for (const HotSpot& spot : summary_.places)
            source_width_ = std::max(source_width_, display_width(source_of(spot.frame)));
        for (const HotSpot& spot : summary_.places)
            name_width_ = std::max(name_width_, display_width(name_of(spot)));
        for (const HotSpot& spot : summary_.places) add_row(spot);
        add_caveats();
        return std::move(text_);
    }

private:
    [[nodiscard]] std::string fit(const Frame& frame, std::size_t width) const {
        return fit_function_name(for_terminal(frame.function, terminal_), width);
    }

    [[nodiscard]] std::string library_of(const Frame& frame) const {
        return shorten(for_terminal(library_name(frame), terminal_), room_ / 3);
    }

    [[nodiscard]] std::string source_of(const Frame& frame) const {
        // The sources of an installed compiled library are seldom at hand.
        if (frame.line == 0 || (frame.origin != FrameOrigin::own && frame.kind != FrameKind::python))
            return {};
        const std::string line = fmt::format(":{}", frame.line);
        const std::size_t width = std::max(room_ * 2 / 5, line.size() + 4) - line.size();
        return shorten(for_terminal(source_name(frame), terminal_), width) + line;
    }

    [[nodiscard]] std::string name_of(const HotSpot& spot) const {
        const std::size_t beside = std::max(source_width_, display_width(library_of(spot.frame)) + 3);
        return fit(spot.frame, room_ - std::min(room_ - 4, beside + 2));
    }

    /// "in libopenblas (dgemm_kernel)"
    [[nodiscard]] std::string detail_of(const HotSpot& spot, bool lists_workers, std::size_t width) const {
        const auto with_function = [&](const std::string& before, const Frame& frame,
                                       const std::string& after) {
            const std::size_t taken = display_width(before + after);
            return before + fit(frame, width - std::min(width - 4, taken)) + after;
        };
        if (spot.called) {
            const Frame& called = spot.called->frame;
            const std::string library = library_of(called);
            if (called.kind == FrameKind::kernel) return "in the kernel";
            if (library == "importlib") return "in imports";
            if (called.origin == FrameOrigin::openmp) return "in the OpenMP runtime";
            if (library.empty() || called.library == spot.frame.library)
                return with_function("in ", called, "");
            // An address says nothing, and of several compiled functions none is the one that was called.
            if (called.kind == FrameKind::unnamed || (lists_workers && called.kind != FrameKind::python))
                return "in " + library;
            return with_function("in " + library + " (", called, ")");
        }
        if (spot.inlined && spot.inlined->frame.origin == FrameOrigin::own)
            return with_function("in ", spot.inlined->frame, " (" + source_of(spot.inlined->frame) + ")");
        const bool is_own = spot.frame.origin == FrameOrigin::own;
        return is_own || spot.frame.origin == FrameOrigin::openmp || library_of(spot.frame).empty()
                   ? ""
                   : "in " + library_of(spot.frame);
    }

    void add_line(const std::string& line) {
        text_ += shorten(line.substr(0, line.find_last_not_of(' ') + 1), room_ + share_width) + '\n';
    }

    void add_row(const HotSpot& spot) {
        const auto padded = [](const std::string& text, std::size_t width) {
            return text + std::string(width + 2 - std::min(width, display_width(text)), ' ');
        };
        const std::vector<HotPart> workers = workers_to_list(spot);
        std::string line = padded(name_of(spot), name_width_);
        if (!source_of(spot.frame).empty()) line += padded(source_of(spot.frame), source_width_);
        std::string detail = detail_of(spot, !workers.empty(), room_ - 2);
        if (display_width(line + detail) <= room_) line += std::exchange(detail, {});
        add_line(fmt::format("{:4.0f}%  {}", 100 * spot.share, line));
        if (!detail.empty()) add_line(std::string(share_width + 2, ' ') + detail);
        for (const HotPart& worker : workers) {
            add_line(fmt::format("{:{}.0f}%  {}", 100 * worker.share * spot.share, share_width + 3,
                                 fit(worker.frame, room_ - 6)));
        }
    }

    void add_heading() {
        std::string title = "Where the time went";
        const std::size_t painted = title.size();
        if (!summary_.part.empty()) title += " in " + summary_.part;
        const std::string lines = wrap(title, "", 0, room_ + share_width);
        text_ = terminal_.paint(lines.substr(0, painted), Tone::strong) + lines.substr(painted);
    }

    void add_caveats() {
        constexpr double many_samples = 1000;
        constexpr double well_short = 0.75;
        const auto note = [&](const std::string& text) { text_ += wrap(text, "  ", 2, room_ + share_width); };
        if (summary_.samples < many_samples) {
            // Two standard errors of a share near one half.
            note(fmt::format("From {}, so a share may be off by {:.0f} percentage points.",
                             count_of(std::llround(summary_.samples), "sample"),
                             100 / std::sqrt(summary_.samples)));
        }
        if (const double share = summary_.sampled_share.value_or(1); share < well_short)
            note(fmt::format("Only {:.0f}% of the CPU time was sampled, and these are shares of that.",
                             100 * share));
        if (summary_.inside_share < well_short) {
            note(
                fmt::format("Stacks are kept for longer spans than this, so about {:.0f}% of these are from "
                            "before or after it.",
                            100 * (1 - summary_.inside_share)));
        }
    }

    const analysis::PlacesSummary& summary_;
    const Terminal& terminal_;
    std::size_t room_;  ///< After the share.
    std::size_t name_width_ = 0;
    std::size_t source_width_ = 0;
    std::string text_;
};

}  // namespace

std::string hot_places_block(const analysis::PlacesSummary& summary, const Terminal& terminal) {
    return PlacesBlock(summary, terminal).render();
}

}  // namespace sextant::render
