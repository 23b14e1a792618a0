#include "sextant/render/terminal/watch_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/render/terminal/text_chart.hpp"

namespace sextant::render {
namespace {

using table::Unit;

constexpr std::size_t max_listed_rows = 16;
constexpr std::size_t max_listed_name = 20;
constexpr std::size_t listing_gap = 4;

/// A table that gives up its last columns on a narrow screen. Its first column is a name.
class Listing {
public:
    Listing(std::vector<std::string> headings, std::size_t total) : total_(total) {
        rows_.push_back({std::move(headings), Tone::strong});
    }

    void add(std::vector<std::string> cells, Tone tone = Tone::plain) {
        rows_.push_back({std::move(cells), tone});
    }

    [[nodiscard]] bool full() const { return size() == max_listed_rows; }
    [[nodiscard]] std::size_t size() const { return rows_.size() - 1; }

    /// Chooses the columns, and returns the width that they take.
    std::size_t fit(const Terminal& terminal) {
        for (auto& row : rows_) {
            for (auto& cell : row.cells) cell = shorten(for_terminal(cell, terminal), max_listed_name);
        }
        if (total_ > 1) rows_[0].cells[0] += fmt::format(" ({})", format_count(total_));
        std::size_t used = 0;
        for (std::size_t column = 0; column < rows_[0].cells.size(); ++column) {
            std::size_t width = 0;
            for (const auto& row : rows_) width = std::max(width, display_width(row.cells[column]));
            const bool unknown = std::all_of(rows_.begin() + 1, rows_.end(),
                                             [&](const Row& row) { return row.cells[column] == "-"; });
            width = column == 0 ? std::min(width, terminal.width / 2) : width + 2;
            if (unknown || used + width > terminal.width) width = 0;
            widths_.push_back(width);
            used += width;
        }
        return used;
    }

    /// Line 0 has the headings. Past the last row, lines are blank.
    [[nodiscard]] std::string line(std::size_t index, const Terminal& terminal) const {
        if (index >= rows_.size()) return std::string(std::reduce(widths_.begin(), widths_.end()), ' ');
        std::string text;
        for (std::size_t column = 0; column < widths_.size(); ++column) {
            if (widths_[column] == 0) continue;
            const std::string cell = shorten(rows_[index].cells[column], widths_[column]);
            const std::string padding(widths_[column] - display_width(cell), ' ');
            text += column == 0 ? cell + padding : padding + cell;
        }
        return terminal.paint(text, rows_[index].tone);
    }

private:
    struct Row {
        std::vector<std::string> cells;
        Tone tone;
    };

    std::size_t total_;
    std::vector<Row> rows_;
    std::vector<std::size_t> widths_;
};

std::string listed(std::optional<double> value, Unit unit) {
    if (value && unit == Unit::none) return fmt::format("{:.2f}", *value);
    return format_quantity(value.value_or(NAN), unit);
}

Listing rank_listing(const std::vector<analysis::CurrentRank>& ranks, bool has_steps) {
    Listing listing({"Rank", "CPUs", "In MPI", "Memory", "Node"}, ranks.size());
    const bool several_steps = has_steps && std::ranges::any_of(ranks, [&](const auto& rank) {
                                   return rank.step != ranks.front().step;
                               });
    for (const auto& rank : ranks) {
        if (listing.full() || ranks.size() < 2) break;
        listing.add({several_steps ? fmt::format("{}, step {}", rank.rank, rank.step.name())
                                   : std::to_string(rank.rank),
                     listed(rank.use["cpu_s"], Unit::none), listed(rank.mpi_share, Unit::fraction),
                     listed(rank.use["rss_bytes"], Unit::bytes), rank.node});
    }
    return listing;
}

Listing program_listing(const profile::Recording& recording) {
    const auto alive = [&](const profile::RecordedProgram* program) {
        return program->running > 0 && recording.state == profile::RecordingState::open;
    };
    std::vector<const profile::RecordedProgram*> programs;
    programs.reserve(recording.programs.size());
    for (const auto& program : recording.programs) programs.push_back(&program);
    std::ranges::stable_partition(programs, alive);
    Listing listing({"Program", "CPU time", "Memory", "Alive"}, programs.size());
    for (const auto* program : programs) {
        if (listing.full()) break;
        listing.add({program->command, format_duration(program->cpu_s),
                     alive(program) ? format_bytes(program->mem_bytes) : "-",
                     alive(program) ? format_count(program->running) : "-"},
                    alive(program) ? Tone::plain : Tone::faint);
    }
    return listing;
}

Listing node_listing(const std::vector<analysis::CurrentNode>& nodes, FineInstant now) {
    Listing listing({"Node", "Age", "Memory", "CPUs"}, nodes.size());
    for (const auto& [node, use] : nodes) {
        if (listing.full()) break;
        const bool silent = node.state == profile::RecordingState::killed;
        // The node's clock may be ahead of ours.
        std::string age = format_duration(std::floor(std::max(0.0, now - node.period.to)));
        if (node.state == profile::RecordingState::ended) age = "ended";
        listing.add({node.name, silent ? "silent " + age : age, listed(use["rss_bytes"], Unit::bytes),
                     listed(use["cpu_s"], Unit::none)},
                    silent ? Tone::bad : Tone::plain);
    }
    return listing;
}

Listing step_listing(const std::vector<analysis::StepReport>& steps) {
    Listing listing({"Step", "CPU time", "Peak memory", "Tasks", "Elapsed"}, steps.size());
    for (auto step = steps.rbegin(); step != steps.rend() && !listing.full(); ++step) {
        const auto& figures = step->figures;
        const auto marked = [](std::optional<double> value, analysis::Bound bound, Unit unit) {
            return value && bound != analysis::Bound::exact ? format_quantity(*value, unit, bound_mark(bound))
                                                            : listed(value, unit);
        };
        listing.add({step->id.name(), marked(figures.cpu_s, figures.cpu_bound, Unit::seconds),
                     marked(figures.mem_peak_bytes, figures.mem_bound, Unit::bytes),
                     step->tasks ? format_count(*step->tasks) : "-",
                     listed(figures.elapsed_s, Unit::seconds)});
    }
    return listing;
}

std::vector<Listing> listings_of(const query::WatchFrame& frame, FineInstant now) {
    if (!frame.report) return {};
    const auto& digest = frame.report->profile;
    if (!digest || !digest->recording) return {step_listing(frame.report->steps)};
    return {rank_listing(frame.current.ranks, frame.report->is_scheduled()),
            program_listing(*digest->recording), node_listing(frame.current.nodes, now)};
}

/// Tables that stand side by side.
struct ListingBand {
    std::vector<Listing> listings;
    std::size_t width = 0;
    std::size_t rows_wanted = 0;
    std::size_t rows = 0;
};

}  // namespace

std::string watch_tables(const query::WatchFrame& frame, FineInstant now, const Terminal& terminal,
                         std::size_t height) {
    std::vector<ListingBand> bands;
    for (Listing& listing : listings_of(frame, now)) {
        if (listing.size() == 0) continue;
        const std::size_t width = listing.fit(terminal);
        if (bands.empty() || bands.back().width + width > terminal.width) bands.emplace_back();
        ListingBand& band = bands.back();
        band.width += width + listing_gap;
        band.rows_wanted = std::max(band.rows_wanted, listing.size());
        band.listings.push_back(std::move(listing));
    }
    // Rows are dealt out in turn. A band's first also costs a blank line and the headings.
    for (std::size_t round = 0; round < max_listed_rows; ++round) {
        for (ListingBand& band : bands) {
            const std::size_t cost = band.rows == 0 ? 3 : 1;
            if (band.rows == band.rows_wanted || cost > height) continue;
            ++band.rows;
            height -= cost;
        }
    }
    std::string text;
    for (const ListingBand& band : bands) {
        if (band.rows == 0) continue;
        text += '\n';
        for (std::size_t index = 0; index <= band.rows; ++index) {
            std::string line;
            for (const Listing& listing : band.listings)
                line += listing.line(index, terminal) + std::string(listing_gap, ' ');
            text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
        }
    }
    return text;
}

}  // namespace sextant::render
