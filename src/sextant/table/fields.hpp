#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "sextant/table/batch.hpp"
#include "sextant/table/writer.hpp"

namespace sextant::table {

/// A column together with how to get its value from a record, so that the two cannot drift apart.
template <typename Record>
struct Field {
    Column column;
    std::function<Cell(const Record&)> get;
};

template <typename Record>
using Fields = std::vector<Field<Record>>;

/// Null if there is none.
template <typename Record>
const Field<Record>* field_named(const Fields<Record>& fields, std::string_view name) {
    const auto found =
        std::ranges::find_if(fields, [&](const auto& field) { return field.column.name == name; });
    return found == fields.end() ? nullptr : &*found;
}

template <typename Record>
Schema schema_of(const Fields<Record>& fields) {
    Schema schema;
    for (const auto& field : fields) schema.push_back(field.column);
    return schema;
}

template <typename Record>
void add_record(Batch& batch, const Fields<Record>& fields, const Record& record) {
    for (std::size_t index = 0; index < fields.size(); ++index)
        batch.column(index).push(fields[index].get(record));
}

/// For a table that is small enough to hold whole.
template <typename Record, typename Records>
Batch batch_of(const Fields<Record>& fields, const Records& records) {
    Batch batch(schema_of(fields));
    for (const Record& record : records) add_record(batch, fields, record);
    return batch;
}

/// Writes the records in batches. The caller finishes the writer.
template <typename Record, typename Records>
void write_records(Writer& writer, const Fields<Record>& fields, const Records& records) {
    Batch batch(schema_of(fields));
    for (const Record& record : records) {
        add_record(batch, fields, record);
        if (batch.rows() == rows_per_batch) {
            writer.write(batch);
            batch.clear();
        }
    }
    writer.write(batch);
}

template <typename Record, typename Records>
void write_table(const OpenTable& open, const Fields<Record>& fields, const Records& records) {
    write_records(open(schema_of(fields)), fields, records);
}

}  // namespace sextant::table
