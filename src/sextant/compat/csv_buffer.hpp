#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

#include "sextant/base/io/output.hpp"
#include "sextant/compat/decimal.hpp"

namespace sextant::compat {

/// Text that one worker builds through a bare pointer. Aligned so that workers share no cache line.
class alignas(64) CsvBuffer {
public:
    /// Where to write up to that much text and that many numbers, each with a separator.
    char* begin_line(std::size_t text_bytes, std::size_t numbers) {
        const std::size_t needed = used_ + text_bytes + (numbers * (longest_decimal + 1)) + 1;
        if (needed > bytes_.size()) bytes_.resize(std::max(needed, 2 * bytes_.size()));
        return bytes_.data() + used_;
    }
    void end_line(char* end) {
        *end = '\n';
        used_ = static_cast<std::size_t>(end - bytes_.data()) + 1;
    }
    void flush_to(Output& output) {
        output.write({bytes_.data(), used_});
        used_ = 0;
    }

private:
    std::vector<char> bytes_;
    std::size_t used_ = 0;
};

inline char* put_text(char* out, std::string_view text) {
    return std::copy(text.begin(), text.end(), out);
}

/// A comma, and then the number as sh5util prints it.
inline char* put_cell(char* out, std::uint64_t value) {
    *out = ',';
    return put_unsigned(out + 1, value);
}
inline char* put_cell(char* out, double value) {
    *out = ',';
    return put_fixed(out + 1, value);
}

}  // namespace sextant::compat
