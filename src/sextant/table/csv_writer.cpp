#include "sextant/table/csv_writer.hpp"

#include <algorithm>

#include "sextant/base/unicode.hpp"
#include "sextant/table/number_text.hpp"

namespace sextant::table {
namespace {

bool starts_formula(std::string_view text) {
    return !text.empty() && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos;
}

// A semicolon is the separator in many spreadsheet locales, where it could start a new cell.
bool needs_quotes(char letter) {
    return letter == ',' || letter == '"' || letter == '\n' || letter == '\r' || letter == ';' ||
           letter == '\t';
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
        // Numbers go through a plain buffer: appending each to the string costs as much as formatting it.
        std::vector<char> pending(batch.width() * (longest_number + 1));
        for (std::size_t row = 0; row < batch.rows(); ++row) {
            char* end = pending.data();
            for (std::size_t index = 0; index < batch.width(); ++index) {
                const ColumnData& column = batch.column(index);
                if (column.known(row) && column.type() == Type::real) {
                    end = write_real(end, column.real(row));
                } else if (column.known(row) && column.type() == Type::integer) {
                    end = write_integer(end, column.integer(row));
                } else if (column.known(row)) {
                    encoded.append(pending.data(), end - pending.data());
                    end = pending.data();
                    append_words(encoded, column, row);
                }
                *end++ = index + 1 < batch.width() ? ',' : '\n';
            }
            encoded.append(pending.data(), end - pending.data());
        }
    }

    void append(const Batch& /*batch*/, std::string_view encoded) override { output_.write(encoded); }
    void finish() override {}

private:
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
        for (const char letter : text) out.append(letter == '"' ? 2 : 1, letter);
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
