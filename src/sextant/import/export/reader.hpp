#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/import/export/ledger.hpp"
#include "sextant/import/export/tables.hpp"
#include "sextant/table/parquet_file.hpp"

namespace sextant::exports {

/// Some of an export's jobs, each with all its rows. What it does not know of them is left open.
struct Part {
    std::string name;
    std::int64_t jobs = 0;
    std::int64_t lowest_number = 0;  ///< Of their numbers and raw ids.
    std::int64_t highest_number = INT64_MAX;
    std::optional<Instant> first;  ///< No job was submitted before,
    std::optional<Instant> last;   ///< and all had ended by then.
    bool needs_renewal = false;    ///< Some job is judged_by must_be_renewed.

    [[nodiscard]] bool lies_outside(std::optional<Instant> since, std::optional<Instant> until) const {
        return (since && last && *last < *since) || (until && first && *first >= *until);
    }
};

/// The keys of some jobs of one part.
using Keys = std::unordered_set<std::string_view>;

/// One job's rows of the samples table, counted from 0. Any thread may select from them.
struct JobSamples {
    std::int64_t rows = 0;
    std::function<table::ReadRows(const table::Schema&)> select;
};

/// An export of any schema version, to be read. Several threads may read at once.
class ExportReader {
public:
    explicit ExportReader(std::string path) : path_(std::move(path)) {}
    virtual ~ExportReader() = default;

    [[nodiscard]] const std::string& path() const { return path_; }

    /// In order of month, where there are months.
    virtual std::vector<Part> parts(unsigned threads) = 0;
    /// The jobs whose number or raw id is one of these.
    virtual Entries find(const JobNumbers& numbers, unsigned threads) = 0;
    /// Reads the schema's columns of a part's rows: those with these keys, or else all.
    /// A job's rows come together and in order. False if the table is missing.
    virtual bool read(const std::string& part, Table table, const table::Schema& schema, const Keys* keys,
                      const table::TakeRows& take) = 0;
    virtual JobSamples samples_of(const Entry& entry) = 0;
    /// False only if none of its jobs has any.
    virtual bool may_have_samples(const std::string& part) = 0;
    /// Whether the part was written with schema 1 or 2, which had no runs.
    virtual bool predates_runs(const std::string& part) = 0;
    /// Says so if jobs are missing from what was read, and throws Error if it may be of two moments.
    virtual void report_faults(Diagnostics& /*diagnostics*/) {}

    /// All the entries of a part.
    Entries entries_of(const std::string& part);

private:
    std::string path_;
};

/// By the mark in it.
bool is_export_folder(const std::string& path);

/// A folder of Parquet files, or an SQLite file. Nothing is changed. Throws Error for what is not an export,
/// or is of a later release.
std::shared_ptr<ExportReader> open_export(const std::string& path);

}  // namespace sextant::exports
