#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/table/column.hpp"

// The boundary between Sextant and its Parquet plugin. libparquet needs over 100 other libraries, which would
// slow every command's start, so only the plugin links it. Failures cross as std::exception.
namespace sextant::table::plugin {

/// Some rows of one column. As in Parquet itself, unknown values take no place in the value lists.
struct Values {
    std::vector<std::int16_t> known;     ///< One for each row: 1 or 0.
    std::vector<std::int64_t> integers;  ///< Also booleans and instants.
    std::vector<double> reals;
    std::string bytes;
    std::vector<std::size_t> text_ends;
};

class FileWriter {
public:
    virtual ~FileWriter() = default;
    virtual void write(const std::vector<Values>& columns) = 0;
    virtual void finish() = 0;
};

class FileReader {
public:
    virtual ~FileReader() = default;
    /// Fills empty `columns` with up to `rows` rows. False at the end.
    virtual bool read(std::size_t rows, std::vector<Values>& columns) = 0;
};

using ByteSink = std::function<void(std::string_view)>;

struct Parquet {
    const char* sextant_version;
    const char* library_version;
    std::unique_ptr<FileWriter> (*create)(const Schema& schema, ByteSink sink);
    /// Reads the schema's columns by name. One that the file lacks is unknown throughout.
    std::unique_ptr<FileReader> (*open)(const Schema& schema, const std::string& path);
    std::vector<std::string> (*column_names)(const std::string& path);
};

/// The name of the plugin's one exported object, a Parquet.
inline constexpr const char* entry_name = "sextant_parquet";

}  // namespace sextant::table::plugin
