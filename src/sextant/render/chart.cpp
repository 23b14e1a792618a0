#include "sextant/render/chart.hpp"

#include <cmath>

#include "sextant/table/text_writer.hpp"

namespace sextant::render {

std::string format_quantity(double value, table::Unit unit, std::string_view mark) {
    table::Column column;
    column.type = table::Type::real;
    column.unit = unit;
    return table::display(value, column, Zone::utc(), mark);
}

double largest(const std::vector<double>& values) {
    double top = 0;
    for (const double value : values) {
        if (std::isfinite(value) && value > top) top = value;
    }
    return top;
}

}  // namespace sextant::render
