#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sextant::accounting {

/// The lines as a terminal would leave them: without colours, and with only the last state of a progress bar.
/// Empty lines and those of binary data are left out.
std::vector<std::string> visible_lines(std::string_view bytes);

/// Without the rank that srun --label, mpirun --tag-output or PyTorch puts first. Its indent is kept.
std::string_view without_rank_label(std::string_view line);

/// At most two screen lines that hold the byte at `position`, safe on a terminal.
std::string excerpt_around(std::string_view line, std::size_t position);

}  // namespace sextant::accounting
