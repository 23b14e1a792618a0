#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/table/packed.hpp"

// The boundary between Sextant and its Parquet plugin. libparquet needs over 100 other libraries, which would
// slow every command's start, so only the plugin links it. Failures cross as std::exception.
namespace sextant::table::plugin {

/// What a file's footer says of a column of integers.
struct Extent {
    std::int64_t lowest = INT64_MAX;
    std::int64_t highest = INT64_MIN;
    bool has_unknown = false;
};

class FileWriter {
public:
    virtual ~FileWriter() = default;
    virtual void write(const std::vector<PackedColumn>& columns) = 0;
    virtual void finish() = 0;
};

/// For one thread.
class Cursor {
public:
    virtual ~Cursor() = default;
    /// Adds rows that the file has to `columns`. It is quickest to go forwards.
    virtual void read(std::int64_t first, std::int64_t count, std::vector<PackedColumn>& columns) = 0;
};

class FileReader {
public:
    virtual ~FileReader() = default;
    [[nodiscard]] virtual std::int64_t rows() const = 0;
    [[nodiscard]] virtual std::vector<std::string> column_names() const = 0;
    [[nodiscard]] virtual std::optional<Extent> extent_of(const std::string& column) const = 0;
    /// Reads the schema's columns by name. One that the file lacks is unknown throughout.
    [[nodiscard]] virtual std::unique_ptr<Cursor> select(const Schema& schema) const = 0;
};

/// Differences are quicker to read, but Spark before 3.3 cannot.
enum class Integers { plain, differences };

using ByteSink = std::function<void(std::string_view)>;

struct Parquet {
    const char* sextant_version;
    const char* library_version;
    std::unique_ptr<FileWriter> (*create)(const Schema& schema, Integers integers, ByteSink sink);
    std::unique_ptr<FileReader> (*open)(const std::string& path);
};

/// The name of the plugin's one exported object, a Parquet.
inline constexpr const char* entry_name = "sextant_parquet";

}  // namespace sextant::table::plugin
