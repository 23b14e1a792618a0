#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "sextant/compat/csv_buffer.hpp"
#include "sextant/compat/sh5util_modes.hpp"
#include "sextant/model/scan.hpp"

namespace sextant::compat {
namespace {

struct StoredField {
    std::size_t position = 0;
    bool is_real = false;
};

std::vector<StoredField> locate_fields(const profile::FieldList& fields,
                                       const std::vector<std::string>& names) {
    std::vector<StoredField> located;
    for (const std::string& name : names) {
        const auto field = std::ranges::find(fields, name, &profile::Field::name);
        located.push_back({static_cast<std::size_t>(field - fields.begin()), field->is_real});
    }
    return located;
}

char* put_stored(char* out, const profile::RawTable& table, std::size_t row, StoredField field) {
    return field.is_real ? put_cell(out, table.real(row, field.position))
                         : put_cell(out, table.integer(row, field.position));
}

void put_samples(CsvBuffer& text, std::string_view prefix, const profile::RawTable& table,
                 const std::vector<StoredField>& fields) {
    for (std::size_t row = 0, rows = table.rows(); row < rows; ++row) {
        char* out = put_text(text.begin_line(prefix.size(), fields.size()), prefix);
        for (const StoredField field : fields) out = put_stored(out, table, row, field);
        text.end_line(out);
    }
}

// Reals are added in row order, as the original adds them, so that the last digit agrees.
template <typename Number>
char* put_field_totals(char* out, const profile::RawTable& table, std::size_t field) {
    const std::size_t rows = table.rows();
    auto minimum = std::bit_cast<Number>(table.integer(0, field));
    Number maximum = minimum;
    Number sum = 0;
    for (std::size_t row = 0; row < rows; ++row) {
        const auto value = std::bit_cast<Number>(table.integer(row, field));
        minimum = value < minimum ? value : minimum;
        maximum = value > maximum ? value : maximum;
        sum += value;
    }
    out = put_cell(put_cell(put_cell(out, minimum), maximum), sum);
    return put_cell(out, static_cast<double>(sum) / static_cast<double>(rows));
}

void put_totals(CsvBuffer& text, std::string_view prefix, const profile::RawTable& table,
                const std::vector<StoredField>& fields) {
    if (table.rows() == 0) return;
    char* out = put_text(text.begin_line(prefix.size(), 4 * fields.size()), prefix);
    out = put_stored(out, table, table.rows() - 1, fields.front());
    for (const StoredField field : std::span(fields).subspan(1)) {
        out = field.is_real ? put_field_totals<double>(out, table, field.position)
                            : put_field_totals<std::uint64_t>(out, table, field.position);
    }
    text.end_line(out);
}

std::string extract_header(const std::vector<std::string>& names, bool with_rank, bool totals) {
    std::string header = with_rank ? "Step,Node,Series" : "Step,Node";
    if (totals) header += ",ElapsedTime";
    for (const std::string& name : names) {
        if (!totals) header += "," + name;
        if (totals && name != "ElapsedTime") header += fmt::format(",Min_{0},Max_{0},Sum_{0},Avg_{0}", name);
    }
    return header + "\n";
}

}  // namespace

std::vector<std::string> common_fields(const Tables& tables) {
    std::vector<std::string> names;
    std::set<const profile::FieldList*> seen;
    for (const profile::SeriesRef& table : tables) {
        const profile::FieldList& fields = *table.series->fields;
        if (seen.empty()) std::ranges::transform(fields, std::back_inserter(names), &profile::Field::name);
        if (!seen.insert(&fields).second) continue;
        std::erase_if(names, [&](const std::string& name) {
            return std::ranges::find(fields, name, &profile::Field::name) == fields.end();
        });
    }
    return names;
}

void write_extract(const Tables& tables, const Sh5utilOptions& options, const Context& context,
                   Output& output) {
    std::vector<std::string> names = common_fields(tables);
    if (options.totals)
        std::ranges::stable_partition(names, [](const auto& name) { return name == "ElapsedTime"; });
    const bool with_rank = !tables.empty() && options.wants_tasks() && options.rank().empty();
    output.write(extract_header(names, with_rank, options.totals));

    std::vector<CsvBuffer> texts(context.threads);
    const auto format = [&](std::size_t index, unsigned worker, const profile::RawTable& table) {
        const profile::SeriesRef& where = tables[index];
        std::string prefix = where.step->stored_name + "," + where.node->name;
        if (with_rank) prefix += "," + std::to_string(where.series->rank().value_or(0));
        (options.totals ? put_totals : put_samples)(texts[worker], prefix, table,
                                                    locate_fields(*where.series->fields, names));
    };
    profile::scan(tables, context, {format, [&](unsigned worker) { texts[worker].flush_to(output); }});
}

}  // namespace sextant::compat
