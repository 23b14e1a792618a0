#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sextant/base/context.hpp"
#include "sextant/model/scan.hpp"
#include "sextant/table/fields.hpp"

namespace sextant::profile {

/// What a step, a node or the whole job used, for each of totalled_fields(): usage["cpu_s"] is a sum, and
/// usage["rss_bytes"] the largest sum over tasks at one moment. What was not recorded is unknown.
struct Usage : ByField<std::optional<double>> {
    std::optional<FineInstant> first_moment;
    std::optional<FineInstant> last_sample;
    /// The total is only a lower bound, as some step or node did not record that field.
    ByField<bool> partial;

    /// The seconds that hold those two.
    [[nodiscard]] std::optional<Instant> start() const;
    [[nodiscard]] std::optional<Instant> end() const;
    [[nodiscard]] std::optional<double> elapsed_s() const;
    /// The names of the known totals that are partial: "energy_j, network_in_bytes".
    [[nodiscard]] std::string partial_totals() const;
};

/// Adds a column for each total that `fields` lacks, and one that names the lower bounds among them.
/// `usage_of` gives a record's Usage, or null.
template <typename Record, typename UsageOf>
void add_total_columns(table::Fields<Record>& fields, UsageOf usage_of) {
    for (const FieldId id : totalled_fields()) {
        if (table::field_named(fields, id->total.name) != nullptr) continue;
        fields.push_back({total_column(id), [=](const Record& record) {
                              const Usage* usage = usage_of(record);
                              return usage != nullptr ? table::Cell((*usage)[id]) : table::Cell();
                          }});
    }
    fields.push_back({{"partial_totals", table::Type::text, table::Unit::none,
                       "Totals that are lower bounds, as some steps or nodes lack them", "Only lower bounds"},
                      [=](const Record& record) {
                          const Usage* usage = usage_of(record);
                          return usage != nullptr ? table::unless_empty(usage->partial_totals())
                                                  : table::Cell();
                      }});
}

struct StepSummary {
    StepId id;
    bool from_earlier_run = false;
    std::vector<std::string> nodes;
    std::vector<std::string> outlived_nodes;  ///< Of an earlier run, and left out of the rest.
    std::int64_t tasks = 0;
    std::size_t samples = 0;           ///< Of the task that has most.
    std::optional<std::int64_t> cpus;  ///< Tasks times the step's CPUs per task.
    Usage usage;
    Caveats caveats;
};

struct NodeSummary {
    std::string name;
    Usage usage;
};

/// `nodes` and `usage` leave out steps from an earlier run of a requeued job.
struct Summary {
    std::vector<StepSummary> steps;
    std::vector<NodeSummary> nodes;  ///< In natural order.
    Usage usage;
};

/// Reads the whole profile once. An observer can build its own view in the same pass.
Summary summarise(const Profile& profile, const Context& context, const SampleObserver& observer = {});

}  // namespace sextant::profile
