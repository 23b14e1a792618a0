#include <set>

#include "sextant/cli/command.hpp"
#include "sextant/cli/profile_arguments.hpp"
#include "sextant/input/open_profile.hpp"
#include "sextant/query/inventory.hpp"
#include "sextant/table/text_writer.hpp"

namespace sextant::cli {
namespace {

using profile::InventoryEntry;
using profile::InventoryRow;

std::vector<InventoryEntry> read_inventory(const ProfileArguments& arguments, Session& session) {
    const Context& context = session.context();
    const auto jobs = profile::find_jobs(arguments.inputs, arguments.job_id, context.diagnostics);
    if (jobs.empty()) {
        throw Error(arguments.inputs.front() + ": no profile" +
                    (arguments.job_id.empty() ? "" : " of job " + arguments.job_id));
    }
    std::vector<std::string> paths;
    for (const profile::JobFiles& files : jobs)
        paths.insert(paths.end(), files.paths.begin(), files.paths.end());
    session.protect(paths);
    std::vector<InventoryEntry> entries;
    for (const profile::JobFiles& files : jobs) {
        try {
            for (InventoryEntry& entry : inventory_of(open_profile(files, context)))
                entries.push_back(std::move(entry));
        } catch (const Error& error) {
            if (jobs.size() == 1) throw;
            context.diagnostics.damage(error.what());
        }
    }
    return entries;
}

std::string render_inventory(const table::Fields<InventoryRow>& columns,
                             const std::vector<InventoryRow>& rows, Session& session) {
    return render_text(schema_of(columns), batch_of(columns, rows), session.writer_options());
}

// People get the steps, and then each field once.
void print_inventory_text(const std::vector<InventoryEntry>& entries, Session& session) {
    std::vector<InventoryRow> steps;
    std::vector<InventoryRow> fields;
    std::set<std::pair<std::string, std::string>> seen;
    for (const InventoryEntry& entry : entries) {
        steps.push_back({&entry});
        if (!entry.fields) continue;
        for (const profile::Field& field : *entry.fields) {
            if (seen.emplace(entry.series, field.name).second) fields.push_back({&entry, &field});
        }
    }
    const auto entry_columns = profile::inventory_entry_columns();
    auto field_columns = profile::inventory_field_columns();
    for (const auto& column : entry_columns) {
        if (column.column.name == "series") field_columns.insert(field_columns.begin(), column);
    }
    session.output().write(render_inventory(entry_columns, steps, session));
    if (!fields.empty()) session.output().write('\n' + render_inventory(field_columns, fields, session));
}

// Programs get one table, with a row for each field of each entry.
void print_inventory_table(const std::vector<InventoryEntry>& entries, Session& session) {
    std::vector<InventoryRow> rows;
    for (const InventoryEntry& entry : entries) {
        if (!entry.fields) {
            rows.push_back({&entry});
            continue;
        }
        for (const profile::Field& field : *entry.fields) rows.push_back({&entry, &field});
    }
    auto columns = profile::inventory_entry_columns();
    for (auto& column : profile::inventory_field_columns()) columns.push_back(std::move(column));
    session.print_table(columns, rows);
}

class ListCommand final : public Command {
public:
    [[nodiscard]] CommandInfo info() const override {
        return {"list",
                "List the jobs, steps, nodes, series and fields in profiles",
                {"sextant list job_1025.h5", "sextant list 1025 profile/"}};
    }

    void declare(Flags& flags) override {
        flags.positionals(
            "[ID] INPUT...", arguments_,
            "Merged files, node-step files or folders, after a raw job id to list only that job");
    }

    void run(Session& session) override {
        const auto arguments = ProfileArguments::from(arguments_);
        std::vector<InventoryEntry> entries = read_inventory(arguments, session);
        if (const auto& step = arguments.step) {
            std::erase_if(entries, [&](const InventoryEntry& entry) { return entry.step != step->name(); });
            if (entries.empty()) throw Error("job " + arguments.job_id + " has no step " + step->name());
        }
        if (session.format() == table::Format::text) {
            print_inventory_text(entries, session);
        } else {
            print_inventory_table(entries, session);
        }
    }

private:
    std::vector<std::string> arguments_;
};

}  // namespace

std::unique_ptr<Command> make_list_command() {
    return std::make_unique<ListCommand>();
}

}  // namespace sextant::cli
