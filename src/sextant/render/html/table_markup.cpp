#include "sextant/render/html/table_markup.hpp"

#include <fmt/format.h>

#include <utility>

#include "sextant/base/text/strings.hpp"
#include "sextant/render/markup.hpp"
#include "sextant/table/text_writer.hpp"

namespace sextant::render {
namespace {

constexpr std::size_t longest_unwrapped_text = 24;
constexpr std::size_t most_rows_unscrolled = 40;

const char* alignment(const table::Column& column) {
    return column.type == table::Type::integer || column.type == table::Type::real ? "number" : "text";
}

std::string heading_markup(const table::Column& column) {
    return escape_markup(column.heading.empty() ? column.name : column.heading);
}

std::string cell_markup(const table::Cell& cell, const table::Column& column, const std::string& text,
                        const TableStyle& style, bool is_first) {
    const auto number = cell.number();
    const Tone tone = number && column.tone != nullptr ? column.tone(*number) : Tone::plain;
    const bool is_long = text.size() > longest_unwrapped_text;
    const bool is_flag = tone == Tone::bad && column.type == table::Type::boolean;
    std::string data;
    if (number) data = fmt::format(R"( data-key="{}")", *number);
    if (!cell.known()) data = " data-unknown";
    if (style.has_prose) data += fmt::format(R"( data-heading="{}")", heading_markup(column));
    std::string content = is_long || style.has_prose ? names_markup(text) : escape_markup(text);
    if (is_first) content = linked_markup(std::move(content), cell.text().value_or(""), style.links);
    return fmt::format(R"(<td class="{} {}{}{}"{}>{}</td>)", alignment(column), tone_class(tone),
                       is_long ? " long" : "", is_flag ? " flag" : "", data, content);
}

}  // namespace

std::string TableMarkup::of(std::string_view caption, const table::Schema& schema, const table::Batch& rows,
                            const Zone& zone, const TableStyle& style) {
    const bool scrolls = rows.rows() > most_rows_unscrolled;
    std::string markup =
        fmt::format(R"(<div class="table{1}{2}" tabindex="0" role="region" aria-label="{0}">)"
                    R"(<table><caption>{0}</caption><thead><tr>)",
                    escape_markup(caption), scrolls ? " scrolls" : "", style.has_prose ? " prose" : "");
    for (const auto& column : schema) {
        if (column.marks_next) continue;
        markup +=
            fmt::format(R"(<th scope="col" class="{}" title="{}"><button type="button">{}</button></th>)",
                        alignment(column), escape_markup(column.meaning), heading_markup(column));
    }
    markup += "</tr></thead><tbody>\n";
    table::BoundKey key;
    for (std::size_t row = 0; row < rows.rows(); ++row) {
        markup += "<tr>";
        std::string mark;
        for (std::size_t index = 0; index < schema.size(); ++index) {
            const table::Cell cell = rows.column(index).cell(row);
            if (schema[index].marks_next) {
                mark = cell.text().value_or("");
                continue;
            }
            const std::string text = table::display(cell, schema[index], zone, mark);
            mark.clear();
            key.add_from(text);
            markup += cell_markup(cell, schema[index], text, style, index == 0);
        }
        markup += "</tr>\n";
    }
    markup += "</tbody></table></div>\n";
    if (scrolls)
        markup += fmt::format("<p class=\"more\">Scroll the table to see all {}.</p>\n",
                              count_of(rows.rows(), "row"));
    return markup + key_markup(key) + meanings_of(schema);
}

std::string TableMarkup::meanings_of(const table::Schema& schema) {
    std::string items;
    bool has_news = false;
    for (const auto& column : schema) {
        if (column.meaning.empty()) continue;
        has_news |= explained_.insert(column.meaning).second;
        items += fmt::format("<div><dt>{}</dt> <dd>{}</dd></div>", heading_markup(column),
                             escape_markup(column.meaning));
    }
    if (items.empty()) return "";
    return fmt::format(
        "<details class=\"meanings{}><summary>What the columns mean</summary><dl>{}</dl></details>\n",
        has_news ? "\" open" : " again\"", items);
}

}  // namespace sextant::render
