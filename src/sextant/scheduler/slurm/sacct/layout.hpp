#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/import/records/lines.hpp"
#include "sextant/import/records/options.hpp"
#include "sextant/scheduler/slurm/sacct/columns.hpp"

namespace sextant::accounting {

/// How the lines of sacct text divide into columns.
struct SacctLayout {
    static constexpr std::size_t max_columns = 512;

    struct Span {
        std::size_t start = 0;
        std::size_t width = 0;
    };

    std::vector<SacctColumn> columns;
    std::string delimiter;    ///< Empty for fixed width.
    std::vector<Span> spans;  ///< For fixed width.
    std::string header;       ///< Empty if there is none.
    bool quoted = false;      ///< A spreadsheet saved it, so a quoted cell is CSV.
    bool padded = false;      ///< Blanks surround the cells.
    bool closed = false;      ///< There is no header, and each row ends in the delimiter.

    [[nodiscard]] bool has(Meaning meaning) const;
};

/// The layout that the text's first line declares, if it is a header.
std::optional<SacctLayout> layout_of_header(std::string_view text, const ReadOptions& options);
/// 0 if there is no header.
std::size_t lines_above_header(std::string_view text);
/// The layout that --columns gives to text with no header. Throws UsageError if they do not fit.
SacctLayout layout_of_columns(std::string_view text, const ReadOptions& options,
                              const std::string& input_name);
/// True if the text has rows with job states in them, as sacct prints with --noheader.
bool looks_like_rows(std::string_view text);

}  // namespace sextant::accounting
