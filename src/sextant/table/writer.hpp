#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "sextant/base/io/output.hpp"
#include "sextant/base/io/terminal.hpp"
#include "sextant/base/time/instant.hpp"
#include "sextant/table/batch.hpp"

namespace sextant::table {

/// Large enough to hide the cost per batch, small enough to stay in cache.
inline constexpr std::size_t rows_per_batch = 4096;

enum class Format { text, csv, json, jsonl, parquet };

/// "csv", or the extension of a path, without its dot.
std::optional<Format> format_named(std::string_view name);

struct WriterOptions {
    Format format = Format::text;
    Zone zone = Zone::local();
    Terminal terminal;
    /// Puts an apostrophe before CSV text that a spreadsheet would run as a formula.
    bool guard_formulas = true;
};

/// Turns batches into one output format.
class Writer {
public:
    virtual ~Writer() = default;

    /// The part of writing that needs no order, which may run on many threads at once.
    virtual void encode(const Batch& /*batch*/, std::string& /*encoded*/) const {}
    /// Appends a batch, given what encode() made of it.
    virtual void append(const Batch& batch, std::string_view encoded) = 0;
    /// Ends the table. The caller commits the output.
    virtual void finish() = 0;

    void write(const Batch& batch);
};

/// How a query hands over its table, once it knows the columns. Whoever made the writer finishes it.
using OpenTable = std::function<Writer&(const Schema&)>;

std::unique_ptr<Writer> make_writer(Output& output, const Schema& schema, const WriterOptions& options);

/// Fills and encodes `count` batches on several threads, and writes them in order.
void write_in_parallel(Writer& writer, const Schema& schema, std::size_t count, unsigned threads,
                       const std::function<void(std::size_t index, unsigned worker, Batch& batch)>& fill);

}  // namespace sextant::table
