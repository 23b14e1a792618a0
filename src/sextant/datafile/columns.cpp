#include "sextant/datafile/columns.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace sextant::datafile {
namespace {

/// Rows of `width` values go to rows that are `stride` apart.
struct Widening {
    const std::byte* from;
    std::int64_t* to;
    std::size_t rows, width, stride;

    template <typename Load>
    void each(std::size_t size, const Load& load) const {
        if (width == stride) {
            for (std::size_t i = 0; i < rows * width; ++i) to[i] = load(from + i * size);
            return;
        }
        for (std::size_t place = 0; place < width; ++place) {
            for (std::size_t row = 0; row < rows; ++row)
                to[row * stride + place] = load(from + (row * width + place) * size);
        }
    }

    template <typename Native>
    void from_native() const {
        each(sizeof(Native), [](const std::byte* element) {
            Native value = 0;
            std::memcpy(&value, element, sizeof value);
            return static_cast<std::int64_t>(value);
        });
    }

    void from_type(const hdf5::Type& type) const {
        const bool native = type.big_endian == (std::endian::native == std::endian::big);
        if (native && type.size == 8) {
            from_native<std::int64_t>();
        } else if (native && type.size == 4 && type.is_signed) {
            from_native<std::int32_t>();
        } else if (native && type.size == 4) {
            from_native<std::uint32_t>();
        } else {
            each(type.size, [&](const std::byte* element) { return hdf5::load_integer(type, element); });
        }
    }
};

}  // namespace

IntegerRows::IntegerRows(OpenFiles& files, const std::vector<const Column*>& columns) : files_(files) {
    for (const Column* column : columns) {
        streams_.push_back({column});
        rows_ = std::min(rows_, column->rows());
        width_ += column->width();
    }
}

std::span<const std::int64_t> IntegerRows::next() {
    const std::uint64_t count = std::min(max_rows, rows_ - position_);
    values_.resize(count * width_);
    if (count == 0) return {};
    std::int64_t* out = values_.data();
    for (Stream& stream : streams_) {
        convert(stream, count, out);
        out += stream.column->width();
    }
    position_ += count;
    return values_;
}

void IntegerRows::convert(Stream& stream, std::uint64_t count, std::int64_t* out) {
    const hdf5::Dataset& dataset = stream.column->dataset;
    for (std::uint64_t done = 0; done < count;) {
        const std::uint64_t row = position_ + done;
        if (row == stream.end) {
            stream.first = row;
            stream.end = std::min(row + dataset.rows_per_read(256 << 10), dataset.rows());
            files_[stream.column->file].read(dataset, stream.raw, row, stream.end - row);
        }
        const std::uint64_t rows = std::min(count - done, stream.end - row);
        const std::byte* from = stream.raw.data() + (row - stream.first) * dataset.row_bytes();
        Widening{from, out + done * width_, rows, stream.column->width(), width_}.from_type(*dataset.type);
        done += rows;
    }
}

}  // namespace sextant::datafile
