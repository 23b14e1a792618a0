#include "sextant/table/csv_writer.hpp"

#include <algorithm>

#include "sextant/base/text/unicode.hpp"
#include "sextant/table/number_text.hpp"

namespace sextant::table {
namespace {

bool starts_formula(std::string_view text) {
    return !text.empty() && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos;
}

// A semicolon is the separator in many spreadsheet locales, where it could start a new cell.
bool needs_quotes(char character) {
    return character == ',' || character == '"' || character == '\n' || character == '\r' ||
           character == ';' || character == '\t';
}

class CsvWriter final : public Writer {
public:
    CsvWriter(Output& output, const Schema& schema, WriterOptions options)
        : output_(output), options_(std::move(options)) {
        std::string header;
        for (const Column& column : schema) {
            if (!header.empty()) header += ',';
            append_text(header, column.name);
        }
        output_.write(header + '\n');
    }

    void encode(const Batch& batch, std::string& encoded) const override {
        // Leading columns say whose row it is, and rarely change from one row to the next.
        std::size_t leading = 0;
        while (leading + 1 < batch.width() && batch.column(leading).type() == Type::text) ++leading;
        std::string prefix;
        std::vector<char> pending(batch.width() * (longest_number + 1));
        for (std::size_t row = 0; row < batch.rows(); ++row) {
            if (row == 0 || !repeats_previous_row(batch, row, leading)) {
                prefix.clear();
                append_cells(prefix, batch, row, 0, leading, pending.data());
            }
            encoded += prefix;
            append_cells(encoded, batch, row, leading, batch.width(), pending.data());
            encoded.back() = '\n';
        }
    }

    void append(const Batch& /*batch*/, std::string_view encoded) override { output_.write(encoded); }
    void finish() override {}

private:
    static bool repeats_previous_row(const Batch& batch, std::size_t row, std::size_t columns) {
        for (std::size_t index = 0; index < columns; ++index) {
            if (batch.column(index).text(row) != batch.column(index).text(row - 1)) return false;
        }
        return true;
    }

    // Numbers gather in `pending`: appending each to the string costs as much as formatting it.
    void append_cells(std::string& out, const Batch& batch, std::size_t row, std::size_t from, std::size_t to,
                      char* pending) const {
        char* end = pending;
        for (std::size_t index = from; index < to; ++index) {
            const ColumnData& column = batch.column(index);
            if (column.known(row) && column.type() == Type::real) {
                end = write_real(end, column.real(row));
            } else if (column.known(row) && column.type() == Type::integer) {
                end = write_integer(end, column.integer(row));
            } else if (column.known(row)) {
                out.append(pending, end - pending);
                end = pending;
                append_words(out, column, row);
            }
            *end++ = ',';
        }
        out.append(pending, end - pending);
    }

    void append_words(std::string& out, const ColumnData& column, std::size_t row) const {
        if (column.type() == Type::text) {
            append_text(out, column.text(row));
        } else if (column.type() == Type::boolean) {
            out += column.integer(row) != 0 ? "true" : "false";
        } else {
            out += options_.zone.format_iso(column.integer(row));
        }
    }

    void append_text(std::string& out, std::string_view text) const {
        std::string escaped;
        if (options_.terminal.interactive) text = escaped = printable(text);
        const bool quoted = std::ranges::any_of(text, needs_quotes);
        if (quoted) out += '"';
        if (options_.guard_formulas && starts_formula(text)) out += '\'';
        if (!quoted) {
            out += text;
            return;
        }
        for (const char character : text) out.append(character == '"' ? 2 : 1, character);
        out += '"';
    }

    Output& output_;
    WriterOptions options_;
};

}  // namespace

std::unique_ptr<Writer> make_csv_writer(Output& output, const Schema& schema, const WriterOptions& options) {
    return std::make_unique<CsvWriter>(output, schema, options);
}

}  // namespace sextant::table
