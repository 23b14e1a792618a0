#include "sextant/table/text_writer.hpp"

#include <algorithm>

#include <iterator>
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/table/bound_key.hpp"
#include "sextant/table/outwards.hpp"

namespace sextant::table {
namespace {

// One odd 800-character name must not push every other row's columns off the screen.
constexpr std::size_t widest_padding = 48;

struct TextCell {
    std::string text;
    Tone tone = Tone::plain;
};

/// Holds rows until the widths of their columns are known. Widths only ever grow.
class TextGrid {
public:
    TextGrid(Schema schema, WriterOptions options)
        : schema_(std::move(schema)), options_(std::move(options)) {
        std::ranges::copy_if(schema_, std::back_inserter(shown_),
                             [](const Column& column) { return !column.marks_next; });
        widths_.resize(shown_.size());
        for (const Column& column : shown_) {
            add({printable(column.heading.empty() ? column.name : column.heading), Tone::strong});
        }
    }

    void add(const Batch& batch) {
        for (std::size_t row = 0; row < batch.rows(); ++row) {
            std::string mark;
            for (std::size_t index = 0; index < schema_.size(); ++index) {
                const Column& column = schema_[index];
                const Cell cell = batch.column(index).cell(row);
                if (column.marks_next) {
                    mark = cell.text().value_or("");
                    continue;
                }
                const bool toned = column.tone != nullptr && cell.number();
                std::string text = display(cell, column, options_.zone, mark);
                // A bound is neither good nor bad.
                const Tone tone =
                    toned && mark.empty() ? column.tone(cell.number().value_or(0)) : Tone::plain;
                if (cell.known() && !mark.empty()) key_.add(mark);
                mark.clear();
                add({std::move(text), tone});
            }
        }
    }

    [[nodiscard]] std::size_t cells_held() const { return cells_.size(); }

    [[nodiscard]] std::string key_line() const {
        const std::string words = key_.words();
        return words.empty() ? words : options_.terminal.paint(words, Tone::faint) + '\n';
    }

    std::string take_lines() {
        std::string lines;
        for (std::size_t at = 0; at < cells_.size(); ++at) {
            const std::size_t index = at % shown_.size();
            const bool last = index + 1 == shown_.size();
            const bool numeric = shown_[index].type == Type::integer || shown_[index].type == Type::real;
            const std::size_t padding =
                widths_[index] - std::min(widths_[index], display_width(cells_[at].text));
            if (numeric) lines.append(padding, ' ');
            lines += options_.terminal.paint(cells_[at].text, cells_[at].tone);
            if (!numeric && !last) lines.append(padding, ' ');
            lines += last ? "\n" : "  ";
        }
        cells_.clear();
        return lines;
    }

private:
    void add(TextCell cell) {
        std::size_t& width = widths_[cells_.size() % shown_.size()];
        width = std::max(width, std::min(display_width(cell.text), widest_padding));
        cells_.push_back(std::move(cell));
    }

    Schema schema_;
    Schema shown_;
    WriterOptions options_;
    std::vector<std::size_t> widths_;
    std::vector<TextCell> cells_;
    BoundKey key_;
};

class TextWriter final : public Writer {
public:
    TextWriter(Output& output, const Schema& schema, const WriterOptions& options)
        : output_(output), grid_(schema, options) {}

    void append(const Batch& batch, std::string_view /*encoded*/) override {
        constexpr std::size_t max_cells_held = 200'000;
        grid_.add(batch);
        if (grid_.cells_held() > max_cells_held) output_.write(grid_.take_lines());
    }

    void finish() override { output_.write(grid_.take_lines() + grid_.key_line()); }

private:
    Output& output_;
    TextGrid grid_;
};

std::string display_number(const Cell& cell, const Column& column) {
    const double value = cell.number().value();
    switch (column.unit) {
        case Unit::bytes:
            return format_bytes(value);
        case Unit::bytes_per_second:
            return format_bytes(value) + "/s";
        case Unit::seconds:
            return format_duration(value);
        case Unit::fraction:
            return format_percent(value);
        case Unit::joules:
            return format_metric(value, "J");
        case Unit::watts:
            return format_metric(value, "W");
        case Unit::none:
        case Unit::count:
        case Unit::hours:
            break;
    }
    const auto* integer = std::get_if<std::int64_t>(&cell.value());
    if (integer == nullptr) return format_number(value);
    return column.unit == Unit::none || *integer < 0 ? std::to_string(*integer) : format_count(*integer);
}

}  // namespace

std::string display(const Cell& cell, const Column& column, const Zone& zone) {
    if (!cell.known()) return "-";
    if (const auto text = cell.text()) return printable(*text);
    if (column.type == Type::boolean) return cell.number().value() != 0 ? "yes" : "no";
    if (column.type == Type::instant) return zone.format_clock(std::llround(cell.number().value()));
    return display_number(cell, column);
}

std::string display(const Cell& cell, const Column& column, const Zone& zone, std::string_view mark) {
    if (mark.empty() || !cell.known()) return display(cell, column, zone);
    const double value = cell.number().value_or(0);
    const double rounded = rounded_outwards(value, column.unit, mark);
    return std::string(mark) + display(rounded == value ? cell : Cell(rounded), column, zone);
}

std::string render_text(const Schema& schema, const Batch& batch, const WriterOptions& options) {
    TextGrid grid(schema, options);
    grid.add(batch);
    return grid.take_lines();
}

std::unique_ptr<Writer> make_text_writer(Output& output, const Schema& schema, const WriterOptions& options) {
    return std::make_unique<TextWriter>(output, schema, options);
}

}  // namespace sextant::table
