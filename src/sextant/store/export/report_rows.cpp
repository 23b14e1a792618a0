#include "sextant/store/export/report_rows.hpp"

#include <algorithm>
#include <stdexcept>

#include "sextant/analysis/figures/job_fields.hpp"
#include "sextant/base/text/strings.hpp"
#include "sextant/model/hostlist.hpp"

namespace sextant::store {
namespace {

using analysis::JobRow;
using table::Type;

/// The stored columns are named one by one, so that a column added to `sextant jobs` does not change the
/// schema.
table::Fields<JobRow> fields_named(const table::Fields<JobRow>& all, std::string_view names) {
    table::Fields<JobRow> chosen;
    for (const std::string_view name : split(names, " ")) {
        const auto* found = table::field_named(all, name);
        if (found == nullptr) throw std::logic_error("the export's column " + std::string(name) + " is gone");
        chosen.push_back(*found);
    }
    return chosen;
}

const table::Fields<JobRow>& stored_job_fields() {
    static const auto fields = fields_named(
        analysis::job_fields(),
        "cluster name user group account partition qos state exit_code signal submit start end wait_s "
        "elapsed_s "
        "suspended_s time_limit_s time_efficiency runs nodes node_list tasks cpus core_hours lost_core_hours "
        "cpu_s "
        "cpu_efficiency mem_peak_bytes mem_alloc_bytes mem_efficiency mem_source gpus gpu_types gpu_hours "
        "gpu_utilization gpu_mem_bytes gpu_mem_efficiency energy_j read_bytes written_bytes");
    return fields;
}

const table::Fields<JobRow>& stored_step_fields() {
    static const auto fields = fields_named(analysis::step_fields(),
                                            "run name state exit_code signal start end elapsed_s nodes tasks "
                                            "cpus cpu_s cpu_efficiency mem_peak_bytes "
                                            "mem_source max_rss_bytes max_rss_node max_rss_task "
                                            "gpu_utilization gpu_mem_bytes energy_j read_bytes "
                                            "written_bytes");
    return fields;
}

const table::Fields<JobRow>& stored_job_evidence() {
    static const auto fields = fields_named(
        analysis::evidence_fields(), "cpu_s_bound mem_peak_bound gpu_utilization_bound eligible_wait_s");
    return fields;
}

const table::Fields<JobRow>& stored_step_evidence() {
    static const auto fields =
        fields_named(analysis::evidence_fields(), "mem_peak_bound gpu_utilization_bound");
    return fields;
}

/// The totals that only a profile gives.
const table::Fields<analysis::JobReport>& profile_total_fields() {
    static const auto fields = [] {
        table::Fields<analysis::JobReport> totals;
        profile::add_total_columns(totals, [](const analysis::JobReport& report) {
            return report.profile ? &report.profile->summary.usage : nullptr;
        });
        std::erase_if(totals, [](const auto& total) {
            return table::field_named(stored_job_fields(), total.column.name) != nullptr;
        });
        return totals;
    }();
    return fields;
}

/// Fills one row from left to right, starting with the columns that name the job.
class RowFiller {
public:
    RowFiller(Rows& rows, Table table, const Entry& entry) : next_(rows[table].columns.data()) {
        add(std::string_view(entry.key)).add(std::string_view(entry.id));
    }

    RowFiller& add(const table::Cell& cell) {
        (next_++)->push(cell);
        return *this;
    }

    template <typename Record>
    RowFiller& add(const table::Fields<Record>& fields, const Record& record) {
        for (const auto& field : fields) add(field.get(record));
        return *this;
    }

private:
    table::PackedColumn* next_;
};

void add_step(Rows& rows, const Entry& entry, std::string_view name, const JobRow& row,
              const table::Cell& nodes) {
    RowFiller(rows, Table::steps, entry)
        .add(name)
        .add(stored_step_fields(), row)
        .add(nodes)
        .add(stored_step_evidence(), row);
}

void add_sampled_step(Rows& rows, const Entry& entry, const analysis::JobReport& report,
                      const analysis::StepReport& step) {
    const profile::StepSummary& sampled = step.sampled.value();
    accounting::Step record;
    record.nodes = static_cast<std::int32_t>(sampled.nodes.size());
    record.tasks = static_cast<std::int32_t>(sampled.tasks);
    JobRow row{.kind = JobRow::Kind::step,
               .run = &report.run(),
               .step = &record,
               .start = sampled.usage.start(),
               .end = sampled.usage.end(),
               .run_number = sampled.from_earlier_run ? std::nullopt : report.row.runs,
               .figures = step.figures};
    add_step(rows, entry, step.id.name(), row, compress_hosts(sampled.nodes));
}

}  // namespace

table::Schema job_schema() {
    table::Schema schema = table::schema_of(stored_job_fields());
    schema.insert(schema.begin(), {.name = "raw_id", .meaning = "The job's number in profile file names"});
    schema.push_back(
        {.name = "has_record", .type = Type::boolean, .meaning = "Its accounting record was read"});
    schema.push_back(
        {.name = "has_profile", .type = Type::boolean, .meaning = "These figures use its profile"});
    schema.push_back({.name = "profile_damaged",
                      .type = Type::boolean,
                      .meaning = "Some of its profile could not be read"});
    for (const auto& field : stored_job_evidence()) schema.push_back(field.column);
    for (const auto& total : profile_total_fields()) schema.push_back(total.column);
    return schema;
}

table::Schema step_schema() {
    table::Schema schema = table::schema_of(stored_step_fields());
    schema.insert(schema.begin(), {.name = "step", .meaning = "A number, batch, extern or interactive"});
    schema.push_back({.name = "node_list", .meaning = "Its nodes, as in node[01-04]"});
    for (const auto& field : stored_step_evidence()) schema.push_back(field.column);
    return schema;
}

void add_entry(Rows& rows, const Entry& entry) {
    auto column = rows[Table::ledger].columns.begin();
    for (const auto& field : exports::ledger_fields()) (column++)->push(field.get(entry));
}

void add_job(Rows& rows, const Entry& entry, const analysis::JobReport& report) {
    RowFiller(rows, Table::jobs, entry)
        .add(entry.raw_id ? std::to_string(*entry.raw_id) : table::Cell())
        .add(stored_job_fields(), report.row)
        .add(entry.record.has_value())
        .add(report.profile.has_value())
        .add(entry.damaged)
        .add(stored_job_evidence(), report.row)
        .add(profile_total_fields(), report);
}

void add_steps(Rows& rows, const Entry& entry, const analysis::JobReport& report) {
    // The report has only the last run's records.
    const std::size_t earlier_runs = report.job ? report.job->runs.size() - 1 : 0;
    std::vector<StepId> earlier_steps;
    for (std::size_t run = 0; run < earlier_runs; ++run) {
        for (const accounting::Step& step : report.job.value().runs[run]->steps()) {
            add_step(rows, entry, earlier_steps.emplace_back(step.id).name(),
                     analysis::row_of(report.job.value(), run, step), step.node_list.get());
        }
    }
    for (const analysis::StepReport& step : report.steps) {
        if (step.record != nullptr) {
            JobRow row = analysis::row_of(report.job.value(), earlier_runs, *step.record);
            row.figures = step.figures;
            add_step(rows, entry, step.id.name(), row, step.record->node_list.get());
        } else if (!step.sampled.value().from_earlier_run ||
                   std::ranges::count(earlier_steps, step.id) == 0) {
            add_sampled_step(rows, entry, report, step);
        }
    }
}

void add_findings(Rows& rows, const Entry& entry, const analysis::JobReport& report) {
    for (const analysis::Finding& finding : report.findings) {
        RowFiller(rows, Table::findings, entry).add(analysis::finding_fields(), finding);
    }
}

void add_recording_tables(Rows& rows, const Entry& entry, const analysis::JobReport& report) {
    if (report.recording() == nullptr) return;
    const analysis::ChosenStacks stacks = analysis::choose_stacks(report);
    for (std::size_t index = 0; index < tables_of_recordings.size(); ++index) {
        const table::Batch made = analysis::recording_tables.at(index).make(report, stacks).rows;
        for (std::size_t row = 0; row < made.rows(); ++row) {
            RowFiller filler(rows, tables_of_recordings.at(index), entry);
            for (std::size_t column = 0; column < made.width(); ++column)
                filler.add(made.column(column).cell(row));
        }
    }
}

}  // namespace sextant::store
