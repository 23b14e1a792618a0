#include "sextant/import/export/runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "sextant/base/error.hpp"
#include "sextant/base/parallel/loops.hpp"
#include "sextant/import/export/upgrade/old_schemas.hpp"

namespace sextant::exports {
namespace {

/// A column that is not wanted loses its name, and so comes as unknown.
table::Schema without_columns(table::Schema schema, const std::vector<std::string>& unread) {
    for (table::Column& column : schema) {
        if (std::ranges::count(unread, column.name) > 0) column.name.clear();
    }
    return schema;
}

template <typename Owner>
void read_members(const std::vector<Member<Owner>>& members, const table::PackedRows& rows, Owner* owners,
                  accounting::TextPool& pool) {
    for (std::size_t index = 0; index < members.size(); ++index)
        members[index].read(rows.columns[index + 2], owners, pool);
}

void require_places(const ExportReader& reader, Table table, const table::PackedRows& rows, bool with_keys) {
    if ((with_keys && rows.columns[0].values() != rows.rows()) || rows.columns[1].values() != rows.rows())
        throw Error(fmt::format("{}: a row of {} lacks its job_key or run", reader.path(), name_of(table)));
}

bool read_run_steps(ExportReader& reader, const std::string& part, const Keys* keys,
                    accounting::TextPool& pool, StepsByKey& by_key) {
    std::vector<accounting::Step> steps;
    return reader.read(part, Table::run_steps, run_step_schema(), keys, [&](const table::PackedRows& rows) {
        require_places(reader, Table::run_steps, rows, true);
        steps.assign(rows.rows(), {});
        read_members(step_members(), rows, steps.data(), pool);
        const table::PackedColumn& key = rows.columns[0];
        for (std::size_t row = 0, end = 0; row < steps.size();) {
            while (end < steps.size() && key.text(end) == key.text(row)) ++end;
            std::vector<NumberedStep>& of_job = by_key[std::string(key.text(row))];
            of_job.reserve(end - row);
            for (; row < end; ++row) of_job.push_back({rows.columns[1].integers[row], steps[row]});
        }
    });
}

bool read_run_rows(ExportReader& reader, const std::string& part, const RunsWanted& wanted,
                   accounting::TextPool& pool, StoredRuns& stored) {
    const bool with_keys = wanted.job_keys || wanted.steps;
    table::Schema schema = without_columns(run_schema(), wanted.unread_columns);
    if (!with_keys) schema.front().name.clear();
    return reader.read(part, Table::runs, schema, wanted.keys, [&](const table::PackedRows& rows) {
        require_places(reader, Table::runs, rows, with_keys);
        const std::size_t first = stored.runs.size();
        stored.runs.resize(first + rows.rows());
        read_members(run_members(), rows, stored.runs.data() + first, pool);
        for (std::size_t row = 0; row < rows.rows(); ++row) {
            if (stored.ends.empty() || rows.columns[1].integers[row] <= 1) {
                stored.ends.emplace_back();
                if (with_keys) stored.keys.emplace_back(rows.columns[0].text(row));
            }
            stored.ends.back() = first + row + 1;
        }
    });
}

void attach_steps(StepsByKey& by_key, StoredRuns& stored) {
    for (std::size_t job = 0; job < stored.keys.size(); ++job) {
        const auto found = by_key.find(stored.keys[job]);
        if (found == by_key.end()) continue;
        const std::span runs = stored.runs_of(job);
        if (runs.size() == 1) runs.front().details().steps.reserve(found->second.size());
        for (const auto& [run, step] : found->second) {
            if (run >= 1 && run <= std::ssize(runs))
                runs[static_cast<std::size_t>(run - 1)].details().steps.push_back(step);
        }
        by_key.erase(found);
    }
}

/// Up to schema 3, a run did not hold what its figures need of its steps.
bool lacks_folded_steps(const accounting::Run& run) {
    return run.step_count > 0 && !run.step_node_bytes && !run.only_recorded;
}

void fold_old_steps(std::span<accounting::Run> runs) {
    for (accounting::Run& run : runs) {
        if (!lacks_folded_steps(run)) continue;
        for (const accounting::Step& step : run.steps()) run.fold_step(step, step.elapsed_s.value_or(0));
    }
}

void report_missing_table(const ExportReader& reader, Table table, std::string_view result,
                          Diagnostics& diagnostics) {
    const std::string message = fmt::format("{}: some or all of its table {} is missing, so {}",
                                            reader.path(), name_of(table), result);
    diagnostics.once(Diagnostics::Level::damage, message, message);
}

}  // namespace

std::vector<KeyedJob> StoredRuns::jobs(std::vector<const accounting::Run*>& order) const {
    order.clear();
    for (const accounting::Run& run : runs) order.push_back(&run);
    std::vector<KeyedJob> all;
    all.reserve(keys.size());
    for (std::size_t job = 0, first = 0; job < keys.size(); first = ends[job++])
        all.push_back({keys[job], {std::span(order).subspan(first, ends[job] - first)}});
    return all;
}

void read_runs(ExportReader& reader, const std::string& part, const RunsWanted& wanted,
               accounting::TextPool& pool, StoredRuns& stored, Diagnostics& diagnostics) {
    stored.runs.clear();
    stored.ends.clear();
    stored.keys.clear();
    StepsByKey steps;
    const bool has_steps = !wanted.steps || read_run_steps(reader, part, wanted.keys, pool, steps);
    if (read_run_rows(reader, part, wanted, pool, stored)) {
        if (!wanted.steps && std::ranges::any_of(stored.runs, lacks_folded_steps)) {
            RunsWanted with_steps = wanted;
            with_steps.steps = true;
            return read_runs(reader, part, with_steps, pool, stored, diagnostics);
        }
        if (!has_steps && !reader.predates_runs(part))
            report_missing_table(reader, Table::run_steps, "steps have only what the table steps has",
                                 diagnostics);
        if (!has_steps) steps = read_old_steps(reader, part, wanted.keys, pool);
        if (!wanted.steps) return;
        attach_steps(steps, stored);
        fold_old_steps(stored.runs);
        return;
    }
    if (rebuild_runs(reader, part, wanted, pool, stored)) {
        if (!reader.predates_runs(part))
            report_missing_table(reader, Table::runs, "runs have only what the table jobs has", diagnostics);
    } else if (!reader.entries_of(part).empty()) {
        report_missing_table(reader, Table::jobs, "the records of those jobs are lost", diagnostics);
    }
}

std::vector<std::optional<std::uint64_t>> load_runs(ExportReader& reader, const Entries& entries,
                                                    accounting::JobSet& set, const Context& context) {
    struct Share {
        std::string part;
        std::unordered_map<std::string_view, std::size_t> places;
        StoredRuns stored;
        std::unique_ptr<accounting::TextPool> pool = std::make_unique<accounting::TextPool>();
    };
    std::vector<Share> shares;
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const Entry& entry = entries[index];
        if (!entry.record) continue;
        if (shares.empty() || shares.back().part != entry.part) shares.push_back({entry.part});
        shares.back().places.emplace(entry.key, index);
    }
    std::vector<std::optional<std::uint64_t>> fingerprints(entries.size());
    parallel_for(shares.size(), context.threads, [&](std::size_t index, unsigned /*worker*/) {
        Share& share = shares[index];
        Keys keys;
        for (const auto& [key, place] : share.places) keys.insert(key);
        read_runs(reader, share.part, {.keys = &keys}, *share.pool, share.stored, context.diagnostics);
        std::vector<const accounting::Run*> order;
        for (const auto& [key, job] : share.stored.jobs(order))
            fingerprints[share.places.at(key)] = fingerprint_of(job);
    });
    for (Share& share : shares) {
        if (share.stored.runs.empty()) continue;
        for (accounting::Run& run : share.stored.runs) run.only_stored = true;
        set.run_storage.push_back(std::move(share.stored.runs));
        set.pools.push_back(std::move(share.pool));
    }
    return fingerprints;
}

}  // namespace sextant::exports
