#include "sextant/query/columns/compare.hpp"

namespace sextant::query {

const table::Fields<analysis::ComparedFigure>& compared_fields() {
    using table::Type;
    using table::Unit;
    constexpr const char* meaning = "Whether that figure is exact, a lower or upper bound, or an estimate";
    const auto bound = [](std::optional<double> figure, analysis::Bound kind) {
        return figure ? table::Cell(bound_name(kind)) : table::Cell();
    };
    using Row = const analysis::ComparedFigure&;
    static const table::Fields<analysis::ComparedFigure> fields{
        {{"figure", Type::text, Unit::none, "What is compared, with its unit"},
         [](Row row) { return row.name; }},
        {{"a", Type::real, Unit::none, "The first job's"}, [](Row row) { return row.a; }},
        {{"b", Type::real, Unit::none, "The second job's"}, [](Row row) { return row.b; }},
        {{"ratio", Type::real, Unit::none, "b over a"}, [](Row row) { return row.ratio(); }},
        {{"a_bound", Type::text, Unit::none, meaning},
         [bound](Row row) { return bound(row.a, row.a_bound); }},
        {{"b_bound", Type::text, Unit::none, meaning},
         [bound](Row row) { return bound(row.b, row.b_bound); }},
    };
    return fields;
}

}  // namespace sextant::query
