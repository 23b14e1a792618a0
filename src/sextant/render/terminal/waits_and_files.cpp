#include "sextant/render/terminal/waits_and_files.hpp"

#include <fmt/format.h>

#include <cmath>

#include "sextant/analysis/figures/measure.hpp"
#include "sextant/analysis/waits/explanation.hpp"
#include "sextant/analysis/waits/words.hpp"
#include "sextant/base/text/unicode.hpp"
#include "sextant/base/text/units.hpp"
#include "sextant/render/terminal/text_chart.hpp"

namespace sextant::render {
namespace {

constexpr std::size_t most_block_rows = 3;

using BlockRows = std::vector<std::pair<std::string, std::string>>;

BlockRows long_wait_rows(const analysis::JobReport& report) {
    BlockRows rows;
    if (report.has_hung()) return rows;  // That finding tells them.
    for (const analysis::WaitGroup& group : analysis::long_waits(report.recording())) {
        if (rows.size() < most_block_rows)
            rows.emplace_back(format_duration(std::round(group.wait_s)), analysis::describe_group(group));
    }
    return rows;
}

BlockRows busy_file_rows(const analysis::JobReport& report) {
    constexpr double least_bytes = 16 * mib;
    BlockRows rows;
    const profile::Recording& recording = *report.recording();
    const double all_bytes =
        report.last_run.read_bytes.value_or(0) + report.last_run.written_bytes.value_or(0);
    const profile::RecordedFile* input = analysis::main_input(recording);
    double seen_bytes = 0;
    for (const profile::RecordedFile& file : recording.files) {
        const double bytes = file.read_bytes + file.write_bytes;
        seen_bytes += bytes;
        const bool is_input = &file == input;
        if (!is_input && (rows.size() >= most_block_rows || bytes < std::max(least_bytes, all_bytes / 20)))
            continue;
        std::string text = file.write_bytes == 0
                               ? "read from "
                               : (file.read_bytes == 0 ? "written to " : "read and written in ");
        text += analysis::describe_path(file.path);
        if (file.progress && file.write_bytes == 0)
            text += fmt::format(": {:.0f}% of it", std::floor(100 * *file.progress));
        if (is_input)
            text += fmt::format(", about {} to go", format_duration(std::ceil(file.left_s.value_or(0))));
        rows.emplace_back(format_bytes(bytes), std::move(text));
    }
    if (!rows.empty() && seen_bytes < 0.75 * all_bytes)
        rows.emplace_back(format_bytes(all_bytes - seen_bytes),
                          "in pipes, or in files that could not be followed");
    return rows;
}

}  // namespace

std::string waits_and_files_block(const analysis::JobReport& report, const Terminal& terminal,
                                  std::size_t width) {
    if (report.recording() == nullptr) return {};
    std::string text;
    const auto add = [&](std::string_view heading, const BlockRows& rows) {
        if (!rows.empty()) text += '\n' + terminal.paint(heading, Tone::strong) + '\n';
        std::size_t first_width = 0;
        for (const auto& [figure, words] : rows) first_width = std::max(first_width, figure.size());
        for (const auto& [figure, words] : rows)
            text += wrap(for_terminal(words, terminal), fmt::format("  {:>{}}  ", figure, first_width),
                         first_width + 4, width);
    };
    add("Where it waited", long_wait_rows(report));
    add("Busiest files", busy_file_rows(report));
    return text;
}

}  // namespace sextant::render
