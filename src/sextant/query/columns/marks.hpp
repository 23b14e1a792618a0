#pragma once

#include <string_view>

#include "sextant/analysis/figures/efficiency.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::query {

/// The bound of the figure in a column; null if it has none.
inline analysis::Bound analysis::Figures::* bound_of_column(std::string_view name) {
    using analysis::Figures;
    if (name == "cpu_s" || name == "cpu_efficiency") return &Figures::cpu_bound;
    if (name == "mem_peak_bytes" || name == "mem_efficiency") return &Figures::mem_bound;
    return name == "gpu_utilization" ? &Figures::gpu_bound : nullptr;
}

/// For text output: puts >, < or ~ before the figures that are not exact.
template <typename Row>
table::Fields<Row> with_marks(const table::Fields<Row>& fields) {
    table::Fields<Row> marked;
    for (const auto& field : fields) {
        if (const auto bound = bound_of_column(field.column.name))
            marked.push_back(
                {{.marks_next = true}, [bound](const Row& row) { return bound_mark(row.figures.*bound); }});
        marked.push_back(field);
    }
    return marked;
}

}  // namespace sextant::query
