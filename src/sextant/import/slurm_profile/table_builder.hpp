#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "sextant/hdf5/tree.hpp"

namespace sextant::profile {

/// Builds a packed table: first its columns, then its cells, row after row.
class TableBuilder {
public:
    void add_column(std::string name, bool real) {
        hdf5::Type type;
        type.kind = real ? hdf5::TypeClass::real : hdf5::TypeClass::integer;
        type.is_signed = real;
        type.size = sizeof(std::uint64_t);
        type.big_endian = std::endian::native == std::endian::big;
        add_member(std::move(name), std::move(type));
    }

    void add_text_column(std::string name, std::uint32_t size) {
        hdf5::Type type;
        type.kind = hdf5::TypeClass::string;
        type.size = size;
        add_member(std::move(name), std::move(type));
    }

    /// Slurm's readers know no missing value, so that becomes 0, as Slurm itself writes it today.
    void put(double value) {
        constexpr double largest_integer = 1.8e19;
        const bool real = row_.members[column_].type.kind == hdf5::TypeClass::real;
        if (std::isnan(value)) value = 0;
        const auto bits = real ? std::bit_cast<std::uint64_t>(value)
                               : static_cast<std::uint64_t>(std::clamp(value, 0.0, largest_integer));
        std::memcpy(next_cell(), &bits, sizeof bits);
    }
    void put_seconds(std::int64_t seconds) { put(static_cast<double>(seconds)); }
    void put_text(std::string_view text) {
        const std::size_t size = row_.members[column_].type.size;
        std::memcpy(next_cell(), text.data(), std::min(text.size(), size - 1));
    }

    hdf5::TreeTable finish(std::string name) {
        row_.kind = hdf5::TypeClass::compound;
        return {std::move(name), {}, std::make_shared<const hdf5::Type>(std::move(row_)), std::move(bytes_)};
    }

private:
    void add_member(std::string name, hdf5::Type type) {
        const std::uint32_t offset = row_.size;
        row_.size += type.size;
        row_.members.push_back({std::move(name), offset, std::move(type)});
    }

    std::byte* next_cell() {
        if (column_ == 0) bytes_.resize(bytes_.size() + row_.size);
        std::byte* cell = &bytes_[bytes_.size() - row_.size + row_.members[column_].offset];
        if (++column_ == row_.members.size()) column_ = 0;
        return cell;
    }

    hdf5::Type row_;
    hdf5::Bytes bytes_;
    std::size_t column_ = 0;
};

}  // namespace sextant::profile
