#include "sextant/table/writer.hpp"

#include <algorithm>

#include "sextant/base/parallel/loops.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/table/csv_writer.hpp"
#include "sextant/table/json_writer.hpp"
#include "sextant/table/parquet.hpp"
#include "sextant/table/text_writer.hpp"

namespace sextant::table {

std::optional<Format> format_named(std::string_view name) {
    const std::string lower = to_lower(name);
    if (lower == "text" || lower == "txt") return Format::text;
    if (lower == "csv") return Format::csv;
    if (lower == "json") return Format::json;
    if (lower == "jsonl" || lower == "ndjson") return Format::jsonl;
    if (lower == "parquet" || lower == "pq") return Format::parquet;
    return std::nullopt;
}

void Writer::write(const Batch& batch) {
    std::string encoded;
    encode(batch, encoded);
    append(batch, encoded);
}

std::unique_ptr<Writer> make_writer(Output& output, const Schema& schema, const WriterOptions& options) {
    switch (options.format) {
        case Format::csv:
            return make_csv_writer(output, schema, options);
        case Format::json:
        case Format::jsonl:
            return make_json_writer(output, schema, options);
        case Format::parquet:
            return make_parquet_writer(output, schema);
        case Format::text:
            break;
    }
    return make_text_writer(output, schema, options);
}

void write_in_parallel(Writer& writer, const Schema& schema, std::size_t count, unsigned threads,
                       const std::function<void(std::size_t index, unsigned worker, Batch& batch)>& fill) {
    std::vector<Batch> batches(std::max(threads, 1U), Batch(schema));
    std::vector<std::string> encoded(batches.size());
    parallel_ordered(
        count, threads,
        [&](std::size_t index, unsigned worker) {
            batches[worker].clear();
            encoded[worker].clear();
            fill(index, worker, batches[worker]);
            writer.encode(batches[worker], encoded[worker]);
        },
        [&](std::size_t /*index*/, unsigned worker) { writer.append(batches[worker], encoded[worker]); });
}

}  // namespace sextant::table
