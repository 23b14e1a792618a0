#include <fmt/format.h>

#include <algorithm>

#include "sextant/analysis/listing.hpp"
#include "sextant/base/error.hpp"
#include "sextant/base/unicode.hpp"
#include "sextant/base/units.hpp"
#include "sextant/cli/accounting_flags.hpp"
#include "sextant/cli/command.hpp"

namespace sextant::cli {
namespace {

using analysis::JobRow;
using ListingField = table::Field<JobRow>;

const ListingField& listing_field(std::string_view name) {
    const auto& fields = analysis::listing_fields();
    const auto found =
        std::ranges::find_if(fields, [&](const auto& field) { return field.column.name == name; });
    if (found != fields.end()) return *found;
    std::string names;
    for (const auto& field : fields) names.append(names.empty() ? "" : ", ").append(field.column.name);
    throw UsageError(fmt::format("there is no field '{}'\n  The fields are {}.", name, names));
}

// "4 tasks, 6s to 9s, failed: 3"
table::Cell note_of(const JobRow& row) {
    if (row.kind == JobRow::Kind::het_job) return "all parts";
    if (row.kind == JobRow::Kind::job && row.runs > 1) return fmt::format("{} runs", row.runs.value_or(0));
    if (!row.spread) return "";
    const JobRow::Spread& spread = *row.spread;
    std::string note = fmt::format("{} tasks", spread.tasks);
    if (spread.elapsed_min_s && spread.elapsed_max_s) {
        note += fmt::format(", {} to {}", format_duration(*spread.elapsed_min_s),
                            format_duration(*spread.elapsed_max_s));
    }
    if (spread.failed > 0) note += fmt::format(", failed: {}", shorten(spread.failed_tasks, 30));
    return note;
}

// A peak that rests on the largest task alone is only a bound: "<1.51 GiB".
ListingField marked_memory_field() {
    table::Column column = listing_field("mem_peak_bytes").column;
    column.type = table::Type::text;
    return {column, [](const JobRow& row) -> table::Cell {
                using accounting::MemorySource;
                if (!row.figures.mem_peak_bytes) return {};
                const auto tasks = row.step != nullptr ? row.step->tasks : row.run->tasks;
                const char* mark = "";
                if (row.figures.mem_source == MemorySource::max_rss_times_tasks && tasks.value_or(0) > 1)
                    mark = "<";
                if (row.figures.mem_source == MemorySource::max_rss && row.figures.cpus != 1.0) mark = ">";
                return fmt::format("{:>9}", mark + format_bytes(*row.figures.mem_peak_bytes));
            }};
}

class JobsCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"jobs",
                "List jobs with their CPU, memory, time and GPU efficiency",
                {"sextant jobs --since 7d", "sextant jobs dump.txt --user alice --sort cpu_efficiency",
                 "sextant jobs 2026-*.txt.gz --state FAILED,OOM --steps -o failed.csv"}};
    }

    void declare(Flags& flags) override {
        accounting_.declare(flags);
        flags.toggle("--steps", listing_.steps, "Add a row for each step");
        flags.toggle("--runs", listing_.runs, "Give each run of a requeued job its own row");
        flags.toggle("--tasks", tasks_,
                     "Give each array task and heterogeneous part its own row, as CSV and JSON do");
        flags.toggle("--fold", fold_,
                     "Give an array one row, and a heterogeneous job a row of its own, as text does");
        flags.list("--fields", "NAME,...", field_names_, "The columns to print, or all");
        flags.list("--sort", "NAME,...", sort_names_,
                   "Order by these fields; -NAME or NAME:desc puts the largest first");
    }

    void run(Session& session) override {
        table::Fields<JobRow> fields = named_fields();
        for (const std::string& name : sort_names_) listing_.order.push_back(sort_key(name));
        const bool unfolded = tasks_ || listing_.steps || listing_.runs;
        if (fold_ && unfolded) throw UsageError("--fold cannot be used with --tasks, --steps or --runs");
        // Programs get one row a job unless they ask, so that the rows add up.
        listing_.fold = fold_ || (session.format() == table::Format::text && !unfolded);
        accounting_.options.keep_steps = listing_.steps;
        const accounting::JobSet set = accounting_.load(session);
        if (set.jobs.empty()) session.diagnostics().note(why_no_jobs());
        if (fields.empty())
            fields = session.format() == table::Format::text ? screen_fields(set) : data_fields();

        const analysis::Listing listing(set.jobs, listing_);
        const table::Schema schema = table::schema_of(fields);
        const std::size_t batches = (listing.size() + table::rows_per_batch - 1) / table::rows_per_batch;
        table::write_in_parallel(
            session.open_table(schema), schema, batches, session.context().threads,
            [&](std::size_t index, unsigned /*worker*/, table::Batch& batch) {
                const std::function add = [&](const JobRow& row) { add_record(batch, fields, row); };
                const std::size_t end = std::min((index + 1) * table::rows_per_batch, listing.size());
                for (std::size_t entry = index * table::rows_per_batch; entry < end; ++entry) {
                    listing.visit(entry, add);
                }
            });
    }

private:
    static analysis::SortKey sort_key(std::string_view name) {
        const bool descending = name.starts_with('-') || name.ends_with(":desc");
        if (name.starts_with('-')) name.remove_prefix(1);
        if (name.ends_with(":desc") || name.ends_with(":asc")) name = name.substr(0, name.rfind(':'));
        return {listing_field(name), descending};
    }

    [[nodiscard]] std::string why_no_jobs() const {
        const bool sacct_chose_the_time =
            accounting_.inputs.empty() && accounting_.since.empty() && accounting_.options.filter.ids.empty();
        return sacct_chose_the_time ? "no jobs since midnight; look further back with --since 7d"
                                    : "no jobs found";
    }

    [[nodiscard]] table::Fields<JobRow> named_fields() const {
        if (field_names_ == std::vector<std::string>{"all"}) return analysis::listing_fields();
        table::Fields<JobRow> fields;
        for (const std::string& name : field_names_) {
            if (std::ranges::count(field_names_, name) > 1)
                throw UsageError(fmt::format("--fields names '{}' twice", name));
            fields.push_back(listing_field(name));
        }
        return fields;
    }

    // The same columns whatever the input holds, for programs to rely on.
    [[nodiscard]] table::Fields<JobRow> data_fields() const {
        table::Fields<JobRow> fields = analysis::listing_fields();
        if (listing_.steps) return fields;
        const auto first_of_steps =
            std::ranges::find_if(fields, [](const auto& field) { return field.column.name == "run"; });
        fields.erase(first_of_steps + (listing_.runs ? 1 : 0), fields.end());
        return fields;
    }

    // What fits a terminal: a column that no job has a use for is left out.
    [[nodiscard]] table::Fields<JobRow> screen_fields(const accounting::JobSet& set) const {
        const auto any_job = [&](auto test) {
            return std::ranges::any_of(set.jobs,
                                       [&](const accounting::Job& job) { return test(job.last()); });
        };
        table::Fields<JobRow> fields{listing_field("id")};
        if (listing_.runs) fields.push_back(listing_field("run"));
        fields.push_back({listing_field("name").column, [](const JobRow& row) {
                              const auto name = row.record().name.get();
                              return name ? table::Cell(shorten(printable(*name), 20)) : table::Cell();
                          }});
        if (any_job([&](const auto& run) { return run.user != set.jobs.front().last().user; }))
            fields.push_back(listing_field("user"));
        for (const char* name : {"state", "elapsed_s", "cpus", "cpu_efficiency"})
            fields.push_back(listing_field(name));
        fields.push_back(marked_memory_field());
        for (const char* name : {"mem_efficiency", "time_efficiency"}) fields.push_back(listing_field(name));
        if (any_job([](const auto& run) { return run.gpus.value_or(0) > 0; })) {
            for (const char* name : {"gpus", "gpu_utilization"}) fields.push_back(listing_field(name));
        }
        const auto earns_note = [](const accounting::Job& job) {
            return job.runs.size() > 1 || job.last().id.kind != accounting::JobId::Kind::plain;
        };
        if (std::ranges::any_of(set.jobs, earns_note))
            fields.push_back({{.name = "note", .heading = "Note"}, note_of});
        return fields;
    }

    AccountingFlags accounting_;
    analysis::ListingOptions listing_;
    bool tasks_ = false;
    bool fold_ = false;
    std::vector<std::string> field_names_;
    std::vector<std::string> sort_names_;
};

}  // namespace

std::unique_ptr<Command> make_jobs_command() {
    return std::make_unique<JobsCommand>();
}

}  // namespace sextant::cli
