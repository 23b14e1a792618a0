#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "sextant/base/diagnostics.hpp"
#include "sextant/model/profile.hpp"

// What an importer of samples implements.
namespace sextant::profile {

struct Samples;
enum class Repeats;

/// A series is cleaned whole, so a reader refuses more. This is five months of task samples, one a second.
inline constexpr std::uint64_t max_series_bytes = std::uint64_t{1} << 30;

/// A series' rows as recorded: one 8-byte cell per field, in this machine's byte order.
struct RawTable {
    std::size_t width = 0;
    std::vector<std::byte> cells;

    [[nodiscard]] std::size_t rows() const { return width == 0 ? 0 : cells.size() / (8 * width); }
    [[nodiscard]] std::uint64_t integer(std::size_t row, std::size_t field) const {
        std::uint64_t value = 0;
        std::memcpy(&value, cells.data() + 8 * (row * width + field), 8);
        return value;
    }
    [[nodiscard]] double real(std::size_t row, std::size_t field) const {
        return std::bit_cast<double>(integer(row, field));
    }
    template <typename Number>
    void set(std::size_t row, std::size_t field, Number value) {
        static_assert(sizeof value == 8);
        std::memcpy(cells.data() + 8 * (row * width + field), &value, 8);
    }
};

/// What lies past a series' end is left out.
struct RowRange {
    std::uint64_t first = 0;
    std::uint64_t count = UINT64_MAX;
};

struct RowsWanted {
    const Series* series = nullptr;
    RawTable* table = nullptr;  ///< Its memory is reused.
    RowRange rows;
};

/// An open source, for one thread.
class SeriesReader {
public:
    virtual ~SeriesReader() = default;
    /// Fills all the tables, in whichever order is quickest. Throws Error.
    virtual void read(std::span<const RowsWanted> wanted) = 0;
};

/// Where samples are kept, such as one file. Any thread may use it.
class Source {
public:
    explicit Source(std::string name) : name_(std::move(name)) {}
    virtual ~Source() = default;

    /// For messages: a file's path.
    [[nodiscard]] const std::string& name() const { return name_; }
    /// For messages: where in it a series lies.
    [[nodiscard]] virtual std::string place_of(const Series& series) const { return series.name; }
    /// Throws Error.
    [[nodiscard]] virtual std::unique_ptr<SeriesReader> open(Diagnostics& diagnostics) const = 0;

    /// Whether the rows of a node's series lie mixed, so that they are best read together.
    [[nodiscard]] virtual bool interleaves() const { return false; }
    /// The memory that reading one row takes.
    [[nodiscard]] virtual std::uint64_t row_bytes(const Series& series) const {
        return 8 * series.fields->size();
    }

    /// These two fix what the format is known to record wrongly. The first sees one sample for each row,
    /// in base units; the second sees the samples when they are otherwise clean.
    virtual void repair_rows(const SeriesRef& /*where*/, Samples& /*samples*/) const {}
    virtual void repair_cleaned(const SeriesRef& /*where*/, Repeats /*repeats*/, Samples& /*samples*/) const {
    }

private:
    std::string name_;
};

}  // namespace sextant::profile
