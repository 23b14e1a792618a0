#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/import/records/collector.hpp"
#include "sextant/import/records/format.hpp"
#include "sextant/query/listing.hpp"

/// Reads the bytes twice as one format of job records, so that the copies merge, and works out every field.
inline void read_as(const sextant::accounting::Format& format, const std::uint8_t* data, std::size_t size,
                    const sextant::accounting::ReadOptions& options) {
    using namespace sextant;
    Diagnostics diagnostics;
    const Context context{diagnostics, 1, Zone::utc()};
    accounting::RecordCollector records(options, context);
    try {
        for (int copy = 0; copy < 2; ++copy) {
            auto input = InputStream::from_memory("input", {reinterpret_cast<const char*>(data), size});
            records.read(format, input);
        }
    } catch (const Error&) {
        return;
    }
    const accounting::JobSet set = std::move(records).take_jobs();
    const query::Listing listing(set.jobs, {.fold = true, .steps = true});
    table::Batch batch(table::schema_of(analysis::listing_fields()));
    for (std::size_t entry = 0; entry < listing.size(); ++entry) {
        listing.visit(
            entry, [&](const analysis::JobRow& row) { add_record(batch, analysis::listing_fields(), row); });
    }
}
