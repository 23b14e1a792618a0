#include <fmt/format.h>

#include <algorithm>

#include "sextant/base/error.hpp"
#include "sextant/cli/accounting_flags.hpp"
#include "sextant/cli/command.hpp"
#include "sextant/query/columns/jobs_default.hpp"
#include "sextant/query/listing.hpp"

namespace sextant::cli {
namespace {

using analysis::JobRow;
using analysis::listing_field;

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
            fields = session.format() == table::Format::text ? query::jobs_screen_fields(set, listing_)
                                                             : query::jobs_data_fields(listing_);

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
