#include "sextant/store/export/rebuild.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <vector>

#include "sextant/import/export/runs.hpp"
#include "sextant/import/export/stored_profile.hpp"
#include "sextant/store/export/report_rows.hpp"

namespace sextant::store {
namespace {

void report_deleted(const exports::ExportReader& reader, Table table, Diagnostics& diagnostics) {
    const bool is_derived = table == Table::jobs || table == Table::steps || table == Table::findings ||
                            std::ranges::count(tables_of_recordings, table) > 0;
    const char* outcome =
        "is rebuilt from the others, which hold less; export the sources again to restore it";
    if (is_derived) outcome = "is rebuilt";
    if (table == Table::samples) outcome = "only exporting those profiles again restores it";
    const std::string message = fmt::format("{}: some or all of its table {} was missing, and {}",
                                            reader.path(), name_of(table), outcome);
    diagnostics.once(is_derived ? Diagnostics::Level::note : Diagnostics::Level::warning, message, message);
}

}  // namespace

void rebuild_missing_tables(exports::ExportReader& reader, const std::string& part, TableSet missing,
                            const AppendRows& append, Diagnostics& diagnostics) {
    const auto lacks = [&](Table table) { return missing.test(table.index); };
    for (const Table table : exports::job_tables) {
        if (lacks(table) && (table < Table::profiles || !reader.predates_runs(part)))
            report_deleted(reader, table, diagnostics);
    }
    // Older schemas had none of them.
    for (const Table table : tables_of_recordings) {
        if (lacks(table) && !std::ranges::all_of(tables_of_recordings, lacks))
            report_deleted(reader, table, diagnostics);
    }
    Rows rows;
    const auto flush = [&](Table table) {
        if (lacks(table) || table == Table::ledger) append(table, rows[table]);
        rows[table].clear();
    };
    if (lacks(Table::runs) || lacks(Table::run_steps)) {
        Diagnostics said_above;
        accounting::TextPool pool;
        exports::StoredRuns stored;
        read_runs(reader, part, {}, pool, stored, reader.predates_runs(part) ? diagnostics : said_above);
        std::vector<const accounting::Run*> order;
        const std::vector<exports::KeyedJob> jobs = stored.jobs(order);
        for (std::size_t first = 0; first < jobs.size(); first += table::rows_per_batch) {
            add_runs(std::span(jobs).subspan(first, std::min(table::rows_per_batch, jobs.size() - first)),
                     rows[Table::runs], rows[Table::run_steps]);
            flush(Table::runs);
            flush(Table::run_steps);
        }
    }
    std::set<std::string> recorded;
    if (std::ranges::any_of(tables_of_recordings, lacks)) recorded = keys_of_recorded_jobs(reader, part);
    for (Entry& entry : reader.entries_of(part)) {
        if (lacks(Table::jobs) || lacks(Table::steps) || lacks(Table::findings) ||
            recorded.contains(entry.key))
            entry.judged_by = exports::must_be_renewed;
        if (lacks(Table::runs)) entry.measured = false;
        if (lacks(Table::samples)) {
            entry.profile.reset();
            entry.samples = 0;
            entry.damaged = entry.joined = false;
        }
        add_entry(rows, entry);
        if (rows[Table::ledger].rows() == table::rows_per_batch) flush(Table::ledger);
    }
    flush(Table::ledger);
}

}  // namespace sextant::store
