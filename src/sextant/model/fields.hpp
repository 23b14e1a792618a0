#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sextant/table/column.hpp"

namespace sextant::profile {

enum class SeriesKind { tasks, energy, network, filesystem, other };

/// "Tasks", "Energy", "Network", "Filesystem", "Other"
std::string_view name_of(SeriesKind kind);

/// How a field is totalled.
enum class FieldKind {
    clock,         ///< ElapsedTime and EpochTime.
    level,         ///< True at the moment of the sample.
    amount,        ///< What happened since the previous sample.
    counter,       ///< Recorded as a running total; cleaning turns it into amounts.
    rate,          ///< A mean over the interval before the sample.
    power,         ///< A rate whose integral is energy.
    running_mean,  ///< A mean since the start, so that only the last value counts.
    unknown,       ///< Never summed over time.
};

std::string_view name_of(FieldKind kind);

struct Field {
    std::string name;  ///< As stored: "RSS".
    bool is_real = false;

    std::string key;  ///< Our column: "rss_bytes".
    FieldKind kind = FieldKind::unknown;
    double scale = 1;  ///< From the stored unit to the key's.
    table::Unit unit = table::Unit::none;
    std::string stored_unit;
    std::string meaning;

    [[nodiscard]] bool adds_over_time() const {
        return kind == FieldKind::amount || kind == FieldKind::counter;
    }
    /// True for the stored name or the key, ignoring case and underscores, and for the old manual's
    /// spellings.
    [[nodiscard]] bool is_called(std::string_view wanted) const;
};

/// In stored order.
using FieldList = std::vector<Field>;

/// What is known of a stored field. One never seen before gets a snake_case key and FieldKind::unknown.
Field describe_field(SeriesKind series, std::string name, bool is_real);

inline table::Column step_column() {
    return {"step", table::Type::text, table::Unit::none, "Number, batch, extern or interactive"};
}

/// A name without case or separators, and in today's spelling: "Read_Megabytes" gives "readmb".
std::string plain_field_name(std::string_view name);

/// The position of the field with that stored name or key.
std::optional<std::size_t> find_field(const FieldList& fields, std::string_view name_or_key);

}  // namespace sextant::profile
