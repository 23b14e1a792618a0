#pragma once

#include "recorder/probes/python/remote.hpp"

namespace sextant::recorder::python {

/// The source line of each instruction of a code object. Instructions are counted in units of two bytes.
class LineTable {
public:
    LineTable() = default;
    /// `encoded` is in the format of Python 3.`minor`.
    LineTable(Bytes encoded, int first_line, int minor);

    /// 0 if the instruction has none.
    int line_of(std::int64_t instruction) const;
    std::size_t bytes_held() const { return runs_.capacity() * sizeof(Run); }

private:
    struct Run {
        std::int32_t end;
        std::int32_t line;
    };

    void add(std::int64_t end, std::int64_t line);
    void decode_steps(Bytes encoded, std::int64_t line);
    void decode_ranges(Bytes encoded, std::int64_t line);
    void decode_locations(Bytes encoded, std::int64_t line);

    std::vector<Run> runs_;
};

}  // namespace sextant::recorder::python
