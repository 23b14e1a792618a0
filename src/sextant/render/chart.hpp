#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/base/io/terminal.hpp"
#include "sextant/table/column.hpp"

// Charts as plain data, to be drawn in a page, as SVG or on a terminal. NaN is an unknown value.
namespace sextant::render {

struct Curve {
    std::string label;
    std::vector<double> values;  ///< One for each interval of the time axis.
};

struct TimeChart {
    std::string title;
    table::Unit unit = table::Unit::none;
    std::vector<Curve> curves;
    std::optional<double> limit;  ///< Drawn as a dashed line.
    std::string limit_label;
};

/// A named stretch of the time axis.
struct Span {
    std::string label;
    double from = 0;
    double to = 0;
    Tone tone = Tone::plain;
};

/// One row of a chart of spans, such as a job's steps.
struct Lane {
    std::string label;
    std::vector<Span> spans;
};

/// One row of colours for each curve.
struct HeatMap {
    std::string title;
    table::Unit unit = table::Unit::none;
    std::vector<Curve> rows;
    std::string below;                     ///< The title of the chart that it follows.
    std::string note;                      ///< On how to read it.
    std::vector<std::int64_t> last_ranks;  ///< Of each row.
};

/// Charts that share one time axis.
struct TimeCharts {
    /// Ascending. Value i of every curve holds from edges[i] to edges[i + 1].
    std::vector<double> edges;
    /// True if times are wall-clock readings (to_seconds of a CivilTime); else they are elapsed seconds.
    bool calendar = false;
    std::vector<Lane> lanes;
    std::vector<Span> marks;  ///< Shaded on every chart.
    std::vector<TimeChart> charts;
    std::vector<HeatMap> heat_maps;
};

struct Bar {
    std::string label;
    std::vector<double> parts;  ///< Stacked; most bars have one.
    std::string text;           ///< Shown with the bar; its total if empty.
};

struct BarChart {
    std::string title;
    table::Unit unit = table::Unit::none;
    std::vector<std::string> part_labels;  ///< The legend of stacked bars.
    std::vector<Bar> bars;
};

/// A number as people read it; "-" for NaN. After the mark of a bound, it is rounded outwards: ">612 MiB".
std::string format_quantity(double value, table::Unit unit, std::string_view mark = "");

/// The largest known value, or 0.
double largest(const std::vector<double>& values);

}  // namespace sextant::render
