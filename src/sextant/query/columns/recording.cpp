#include "sextant/query/columns/recording.hpp"

#include <array>

#include "sextant/analysis/figures/measure.hpp"
#include "sextant/model/series_columns.hpp"

namespace sextant::query {

std::span<const profile::RecordedProgram> recorded_programs(const analysis::JobReport& report) {
    if (report.recording() == nullptr) return {};
    return report.recording()->programs;
}

std::span<const profile::RecordedCommand> recorded_commands(const analysis::JobReport& report) {
    if (report.recording() == nullptr) return {};
    return report.recording()->commands;
}

std::span<const profile::RecordedRank> recorded_ranks(const analysis::JobReport& report) {
    if (report.recording() == nullptr) return {};
    return report.recording()->ranks;
}

table::Fields<profile::RecordedProgram> program_report_fields(const analysis::JobReport& report) {
    using table::Cell, table::Type, table::Unit;
    using Row = const profile::RecordedProgram&;
    const FineInstant origin = report.profile ? report.profile->timeline.origin : 0;
    return {
        {{"command", Type::text, Unit::none,
          "The program's name; (brief) stands for processes too brief to be seen", "Program"},
         [](Row row) { return row.command; }},
        {{"count", Type::integer, Unit::count, "Processes seen", "Processes"},
         [](Row row) { return row.count; }},
        {{"cpu_s", Type::real, Unit::seconds, "CPU time used", "CPU time"},
         [](Row row) { return row.cpu_s; }},
        {{"mem_peak_bytes", Type::integer, Unit::bytes, "The most that its processes held together",
          "Peak mem"},
         [](Row row) { return row.mem_peak_bytes; }},
        {{"from_s", Type::real, Unit::seconds, "When it first ran, since the job started", "From"},
         [origin](Row row) {
             return row.periods.empty() ? Cell() : profile::seconds_between(origin, row.periods.front().from);
         }},
        {{"to_s", Type::real, Unit::seconds, "When it was last seen", "To"},
         [origin](Row row) {
             return row.periods.empty() ? Cell() : profile::seconds_between(origin, row.periods.back().to);
         }},
    };
}

table::Fields<profile::RecordedCommand> command_report_fields(const analysis::JobReport& report) {
    using table::Type, table::Unit;
    using Row = const profile::RecordedCommand&;
    const FineInstant origin = report.profile ? report.profile->timeline.origin : 0;
    return {
        {{"command", Type::text, Unit::none, "The program that sextant record started", "Command"},
         [](Row row) { return row.command; }},
        {{"exit_code", Type::integer, Unit::none, "Its exit status; of several ranks, the first that failed",
          "Exit"},
         [](Row row) { return row.exit_code; }},
        {{"signal", Type::integer, Unit::none, "The signal that ended it", "Signal"},
         [](Row row) { return row.signal; }},
        {{"from_s", Type::real, Unit::seconds, "When it started, since the job did", "From"},
         [origin](Row row) { return profile::seconds_between(origin, row.period.from); }},
        {{"to_s", Type::real, Unit::seconds, "When it ended, or was last seen", "To"},
         [origin](Row row) { return profile::seconds_between(origin, row.period.to); }},
    };
}

table::Fields<profile::RecordedRank> rank_report_fields() {
    using table::Type, table::Unit;
    using Row = const profile::RecordedRank&;
    return {
        {{"rank", Type::integer, Unit::none, "Its number in its srun or mpirun", "Rank"},
         [](Row row) { return row.rank; }},
        {{"step", Type::text, Unit::none, "The step that it ran in", "Step"},
         [](Row row) { return row.step.name(); }},
        {{"node", Type::text, Unit::none, "The node's name", "Node"}, [](Row row) { return row.node; }},
        {{"cpu_s", Type::real, Unit::seconds, "CPU time used", "CPU time"},
         [](Row row) { return row.cpu_s; }},
        {{"useful_cpu_s", Type::real, Unit::seconds, "CPU time outside MPI and the OpenMP runtime", "Useful"},
         [](Row row) { return row.useful_cpu_s; }},
        {{"mpi_share", Type::real, Unit::fraction, "Of its CPU time, that in MPI", "In MPI"},
         [](Row row) { return row.mpi_share; }},
        {{"queued_s", Type::real, Unit::seconds, "Time that its threads waited for a CPU", "Queued"},
         [](Row row) { return row.queued_s; }},
    };
}

void add_recording_json(table::JsonBuilder& json, const analysis::JobReport& report) {
    json.key("commands").records(command_report_fields(report), recorded_commands(report));
    json.key("processes").records(program_report_fields(report), recorded_programs(report));
    json.key("ranks").records(rank_report_fields(), recorded_ranks(report));
    const profile::Recording* recording = report.recording();
    if (recording == nullptr) return;
    constexpr std::array<std::string_view, 4> closures{"ended", "killed", "open", "left"};
    json.key("recording").begin_object();
    json.member("state", closures.at(static_cast<std::size_t>(recording->closure)));
    json.key("partial").value(report.lacks_part_of_recording(), table::Type::boolean);
    json.member("queued_share", analysis::queued_share(recording->nodes));
    json.key("refused").begin_array();
    for (const auto& [source, reason] : recording->refusals)
        json.begin_object().member("source", source).member("reason", reason).end_object();
    json.end_array().end_object();
}

}  // namespace sextant::query
